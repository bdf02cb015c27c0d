#pragma once

#include <functional>

#include "npuref/properties/shapes/case.h"

namespace npuref::shape_check {

// How far a case may be changed on the way down.
enum class Latitude {
  KeepRanks,      // it came from a case known to be valid, which it should go on resembling
  KeepRelations,  // equal dims stay equal, since nothing would tell us if the case stopped being valid
  Free,           // validity is known, or beside the point
};

// The simplest case, by greedy steps, for which `fails` still holds. A searched-for case has no tape of
// choices to shrink, so this works on the case itself.
Case simplify(const Interface& op, Case c, Latitude latitude, const std::function<bool(const Case&)>& fails);

}  // namespace npuref::shape_check
