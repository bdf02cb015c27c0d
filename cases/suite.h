#pragma once

#include <string>

#include "npuref/cases/recipe.h"

namespace npuref::cases {

struct SuiteCase {
  std::int64_t number;
  std::string name;   // "nsa_compress_00017"
  Envelope envelope;  // with `tape`, all that draw_recipe needs to build it again, or to shrink it
  Tape tape;
  Recipe recipe;
};

// The endless, deterministic sequence of cases behind `gen` and `check --port`. Early cases are picked for
// the edge classes, and pairs of them, that they add. With `large`, every twentieth case has a production
// size.
class Suite {
 public:
  Suite(const Operator& op, Soc soc, std::uint64_t seed, bool large = false);

  SuiteCase next();

 private:
  std::vector<std::size_t> pairs_of(const Recipe& recipe) const;

  const Operator* op_;
  Soc soc_;
  std::uint64_t seed_;
  bool large_;
  std::int64_t number_ = 0;
  std::vector<std::string_view> edges_;
  std::vector<int> pair_hits_;
};

}  // namespace npuref::cases
