#pragma once

#include <string>

#include "npuref/cases/opening.h"

namespace npuref::cases {

struct SuiteCase {
  std::int64_t number;
  std::string name;   // "nsa_compress_00017"
  Envelope envelope;  // with `tape`, all that draw_recipe needs to build it again, or to shrink it
  Tape tape;
  Recipe recipe;
};

// The endless, deterministic sequence of cases behind `gen` and `check --port`: the ordinary calls, then
// cases that cover every pair of the operator's choices, then cases picked for the edge classes that they
// add.
class Suite {
 public:
  // With `large`, every twentieth case has a production size. Throws Error if no case lies in `domain`.
  Suite(const Operator& op, Soc soc, std::uint64_t seed, bool large = false, Domain domain = {});

  SuiteCase next();

  // A case with an input of more than 2^31 elements, numbered as next() would. Nothing if the chip or the
  // domain allows none.
  std::optional<SuiteCase> next_huge();

  // Those that the chip and the domain allow.
  const std::vector<Pair>& pairs() const { return opening_.pairs; }

 private:
  std::vector<std::size_t> edge_pairs_of(const Recipe& recipe) const;
  Drawn pick_for_edges(Random& random);
  SuiteCase numbered(Drawn drawn);

  const Operator* op_;
  Envelope envelope_;
  std::uint64_t seed_;
  bool large_;
  Opening opening_;
  std::size_t opened_ = 0;
  std::int64_t picked_ = 0;
  std::int64_t number_ = 0;
  std::vector<std::string_view> edges_;
  std::vector<int> edge_pair_hits_;
};

}  // namespace npuref::cases
