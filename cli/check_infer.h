#pragma once

#include "npuref/cli/check_command.h"
#include "npuref/judge/report.h"

namespace npuref::cli {

struct ShapeFunctionArguments {
  std::vector<std::string> paths;
  std::vector<std::string> include_dirs;
  std::vector<std::string> hints;
  std::string golden;
  bool no_golden = false;
  std::string since;
  bool accept_changes = false;
};
Options shape_function_options(ShapeFunctionArguments& infer);

// `check --infer`: prints the report once every file is done.
verify::Report check_infer(const Program& program, const CheckArguments& arguments,
                           const ShapeFunctionArguments& infer);

}  // namespace npuref::cli
