#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "npuref/cases/choices.h"
#include "npuref/core/error.h"
#include "npuref/core/operator.h"
#include "npuref/judge/compare.h"
#include "npuref/properties/ports/invocation.h"

// Property-tests a port of an operator, as from your own GoogleTest:
//
//   TEST(MyKernel, Conforms) {
//     const npuref::verify::Result result = npuref::properties::check_port("NsaCompress", run_on_device);
//     EXPECT_EQ(result.verdict(), npuref::verify::Verdict::Pass) << npuref::report::to_text(result);
//   }
namespace npuref::properties {

// Gives the produced outputs under their names, in host memory that stays valid for as long as the tensors
// do. It is called from the caller's thread, on its own copy of the inputs. Any std::exception that it throws
// is a finding, but for the two below; whatever else it throws passes through check_port().
using Port = std::function<NamedTensors(const Call&)>;

// The port does not implement this case, which is then counted apart.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The port cannot be run at all, so there is no verdict.
class PortUnavailable : public Error {
 public:
  using Error::Error;
};

// A finding in the port's own words, where an exception's message is too little.
using PortFailure = verify::Failure;

struct PortOptions {
  std::int64_t cases = 200;  // the same as `npuref gen` writes
  std::uint64_t seed = 1;
  std::optional<Soc> soc;  // the operator's first chip, unless given
  cases::Shard shard;
  bool large = false;  // adds production sizes
  verify::Criterion criterion = verify::Criterion::Derived;
  double shrink_seconds = 60;
  std::filesystem::path
      failures;  // where a failing case is saved, and saved ones are tried first; none if empty
  std::filesystem::path only_case;   // a case file to try instead of any other
  std::vector<std::string> command;  // words that run this check again, for findings to quote
  verify::Progress progress;
  bool strict = false;            // warnings, such as that for a skipped case, are errors
  std::vector<std::string> only;  // the port's domain, as conditions such as "x=bfloat16" (cases/domain.h)
  bool huge = false;              // adds a case past 2^31 elements
  bool keep_running = false;      // leaves the port's process to another check, which must stop it
};

// Runs every case and tests the calling contract, then shrinks and explains one case of each distinct fault.
// Throws Error for an unknown operator or a malformed `only`.
verify::Result check_port(const Operator& op, const Callee& port, const PortOptions& options = {});
verify::Result check_port(std::string_view op, const Callee& port, const PortOptions& options = {});
verify::Result check_port(const Operator& op, const Port& port, const PortOptions& options = {});
verify::Result check_port(std::string_view op, const Port& port, const PortOptions& options = {});

}  // namespace npuref::properties
