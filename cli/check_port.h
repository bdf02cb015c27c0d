#pragma once

#include "npuref/cli/commands.h"
#include "npuref/judge/report.h"

namespace npuref::cli {

// `check --port`: prints each operator's result as it comes.
verify::Report check_port(const CheckArguments& arguments);

}  // namespace npuref::cli
