#pragma once

#include <optional>

#include "npuref/cases/recipe.h"
#include "npuref/judge/report.h"

namespace npuref::properties {

struct CheckOptions {
  std::int64_t cases = 2000;  // of all shards together
  std::uint64_t seed = 0;
  cases::Shard shard;
  Soc soc = Soc::Any;
  std::optional<cases::Tape> replay;  // this one case instead
  verify::Progress progress;
  std::vector<std::string> command = {"npuref", "check"};  // how replay lines start
};

// Puts generated cases through every property of the operator. Each property that fails gives one finding,
// shrunk. The result does not depend on the thread count.
verify::Result check_operator(const Operator& op, const CheckOptions& options);

}  // namespace npuref::properties
