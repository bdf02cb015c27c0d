#pragma once

#include "npuref/cli/selection.h"

namespace npuref::cli {

struct GenArguments {
  Selection selection;
  std::string directory;
  bool large = false;
  std::string csv;
  bool ttk = false;
};

// `gen --csv`.
int gen_from_csv(const Program& program, const GenArguments& arguments);

}  // namespace npuref::cli
