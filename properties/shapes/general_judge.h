#pragma once

#include "npuref/properties/shapes/fault.h"

namespace npuref::shape_check {

// The properties that need no oracle. The whole case is taken to be valid if it is vouched for, or if it
// looks ordinary and the function accepts it with a sound result; only then is what it hides examined.
Examination judge_general(Subject& subject, const Case& c);

}  // namespace npuref::shape_check
