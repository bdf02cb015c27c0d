#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npuref/cases/steering.h"

namespace npuref::cases {

// Alternatives of two of an operator's discrete choices, which some case can have together.
struct Pair {
  Domain first;
  Domain second;

  bool is_in(const Recipe& recipe) const { return first.contains(recipe) && second.contains(recipe); }
  std::string text() const { return first.text() + " with " + second.text(); }
};

// The cases that an operator's Plan asks for, within an envelope's chip and domain.
struct Opening {
  std::vector<Drawn> cases;  // the ordinary calls, then enough to cover `pairs`
  std::vector<Pair> pairs;
};

Opening plan_opening(const Operator& op, const Envelope& envelope, std::uint64_t seed);

// A call like a model's: it meets the conditions, and has default attributes and ordinary data otherwise.
std::optional<Drawn> planned_case(const Operator& op, const Envelope& envelope, const std::string& conditions,
                                  Random& random);

// A production size; and a case with an input of more than 2^31 elements. Nothing if there is none.
std::optional<Drawn> large_case(const Operator& op, const Envelope& envelope, Random& random);
std::optional<Drawn> huge_case(const Operator& op, const Envelope& envelope, Random& random);

}  // namespace npuref::cases
