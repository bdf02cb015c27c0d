#pragma once

#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"

namespace npuref::cli {

// What every form of `check` takes.
struct CheckArguments {
  Selection selection;
  ReportFiles files;
  std::string replay;
  bool strict = false;
};

}  // namespace npuref::cli
