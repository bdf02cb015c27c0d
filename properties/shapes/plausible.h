#pragma once

#include "npuref/properties/shapes/subject.h"

// A definition does not say which inputs are valid, and a shape function accepts much that is not. These
// rules keep errors to inputs that its author would recognise.
namespace npuref::shape_check {

// Ordinary sizes, no empty tensor or list, every output there, and attributes within their usual range.
bool looks_ordinary(const Interface& op, const Case& c);

// Whether the function got past its checks to do its work: it wrote outputs, and had all it asked for.
bool did_its_work(const Interface& op, const Case& c, const Answer& answer);

// Whether the answer to a case with something hidden is right for a case that looks the same and that the
// function may take to be the only valid one: one where inputs agree in shape, or that has a set rank.
bool rests_on_assumption(Subject& subject, const Case& c, const Answer& hidden);

}  // namespace npuref::shape_check
