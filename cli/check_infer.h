#pragma once

#include "npuref/cli/commands.h"
#include "npuref/judge/report.h"

namespace npuref::cli {

// `check --infer`: prints the report once every file is done.
verify::Report check_infer(const CheckArguments& arguments);

}  // namespace npuref::cli
