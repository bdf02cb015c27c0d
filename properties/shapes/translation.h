#pragma once

#include "npuref/properties/shapes/case.h"

namespace npuref::shape_check {

struct Translation {
  Case c;
  bool faithful = true;  // false if the case uses an operand, value or dtype that the other definition lacks
};

// The same call under another revision's definition. Operands are matched by name, and one that was only
// renamed by position. An attribute that is left at its default takes the other's default.
Translation translate(const Interface& from, const Interface& to, const Case& c);

// Where `to` has the output that `from` has at `flat`; both count a list's members.
std::optional<std::size_t> same_output(const Interface& from, const Case& from_case, const Interface& to,
                                       const Case& to_case, std::size_t flat);

}  // namespace npuref::shape_check
