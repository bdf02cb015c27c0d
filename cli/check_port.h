#pragma once

#include "npuref/cli/check_command.h"
#include "npuref/judge/report.h"

namespace npuref::cli {

struct PortArguments {
  std::optional<std::string> command;
  bool persistent = false;
  double timeout = 60;
  double shrink_time = 60;
  std::string failures = "npuref-failures";
  std::string criterion = "derived";
  bool large = false;
};
Options port_options(PortArguments& port);

// `check --port`: prints each operator's result as it comes.
verify::Report check_port(const Program& program, const CheckArguments& arguments, const PortArguments& port);

}  // namespace npuref::cli
