#pragma once

#include "npuref/properties/shapes/precedents.h"
#include "npuref/properties/shapes/search.h"

namespace npuref::shape_check {

struct GoldenTally {
  std::int64_t compared = 0;            // cases whose inferred outputs met the golden's
  std::string failure;                  // the golden's, where it got furthest
  std::vector<Case> answered;           // the first of those cases
  std::set<std::size_t> given_outputs;  // the declared ones that the golden gave in any
};

// Looks for small cases that the golden completes, starting from `seeds`, and puts them through `findings`,
// whose judge must consult the golden.
GoldenTally search_golden(Subject& subject, GoldenOracle& oracle, const Precedents& precedents,
                          const cann::Literals& literals, const std::vector<Case>& seeds,
                          const Budget& budget, Findings& findings);

}  // namespace npuref::shape_check
