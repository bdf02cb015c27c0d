#pragma once

#include <memory>

#include "npuref/cli/command.h"

namespace npuref::cli {

// --op DIR, which puts the operator of a CANN folder in place of the program's own.
class OperatorOption {
 public:
  // `check` takes it only for a port.
  Options options(bool needs_port);

  // Call it once the command line is parsed. The object must outlive the program's use of the operator.
  void apply(Program& program);

 private:
  std::string folder_;
  std::string intermediates_;
  std::shared_ptr<const Operator> op_;
};

}  // namespace npuref::cli
