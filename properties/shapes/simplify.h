#pragma once

#include <functional>

#include "npuref/properties/shapes/case.h"

namespace npuref::shape_check {

// The simplest case, by greedy steps, for which `fails` still holds. A searched-for case has no tape of
// choices to shrink, so this works on the case itself.
//
// Where rules say what is valid, any step is taken. Elsewhere nothing would tell if a step broke the case in
// some other way. It is then brought as near as it will go to `model`, a case that is taken to be valid, and
// equal dims stay equal.
Case simplify(const Interface& op, Case c, const Case* model, const std::function<bool(const Case&)>& fails);

// Only shows what need not be hidden, for a case whose validity would be lost with any other change.
Case reveal(const Interface& op, Case c, const std::function<bool(const Case&)>& fails);

}  // namespace npuref::shape_check
