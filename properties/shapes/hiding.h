#pragma once

#include "npuref/cases/choices.h"
#include "npuref/properties/shapes/case.h"

// A case as a graph compiler may see it. Each variant hides one kind of thing, so that a fault has one
// cause, and none hides what the definition says that the operator cannot do without.
namespace npuref::shape_check {

Case hide_some(const Interface& op, cases::Choices& choices, Case c);

// Each dim, rank and constant alone, and then all of a kind.
std::vector<Case> hide_in_turn(const Interface& op, const Case& c);

}  // namespace npuref::shape_check
