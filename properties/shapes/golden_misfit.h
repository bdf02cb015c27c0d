#pragma once

#include "npuref/properties/shapes/precedents.h"

namespace npuref::shape_check {

// Inputs that have to agree may be at odds in a case, with neither the function nor the golden checking it.
// The two then disagree, and neither is wrong.
enum class Misfit {
  None,
  Possible,  // as when they agree once an input is made to fit the others
  Certain,   // the inputs break a relation that every valid call on record keeps
};

// For a case on which the two disagree about the shape of `output`.
Misfit find_misfit(Subject& subject, GoldenOracle& oracle, const Precedents& precedents, const Case& c,
                   std::size_t output);

}  // namespace npuref::shape_check
