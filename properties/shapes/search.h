#pragma once

#include "npuref/cann/source_text.h"
#include "npuref/cases/choices.h"
#include "npuref/properties/shapes/findings.h"
#include "npuref/properties/shapes/known_judge.h"

namespace npuref::shape_check {

struct Budget {
  std::int64_t cases = 0;
  std::uint64_t seed = 0;
  cases::Shard shard;
};

// Each puts cases through `findings`, and fills in the result's count of valid cases and its notes.

// Judges a case, and says whether it was valid.
using Examine = std::function<bool(const Case&)>;

// Looks for inputs that the function accepts, starting from `seeds`, and led by the code that each reaches.
void search_general(Subject& subject, const cann::Literals& literals, const std::vector<Case>& seeds,
                    const Budget& budget, const Examine& examine, verify::Result& result);

// Draws valid cases from the operator's recipes, then hides parts of them and breaks their rules.
void search_known(Subject& subject, Soc soc, const Budget& budget, Findings& findings,
                  verify::Result& result);

// Counts what a search that stopped short did not try. A share of it is no measure, as valid cases repeat.
inline verify::Unjudged cases_not_found(std::int64_t count, std::string why) {
  return {.unit = "planned case",
          .reason = std::move(why),
          .count = count,
          .weight = verify::Unjudged::Weight::Inherent};
}

// A function that keeps crashing or hanging is not tried for ever.
inline std::int64_t effort_allowed(const Budget& budget) { return 50 * budget.cases + 20000; }

}  // namespace npuref::shape_check
