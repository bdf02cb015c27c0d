#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "npuref/cases/hiding.h"
#include "npuref/properties/shapes/cann_names.h"
#include "npuref/properties/shapes/interface.h"

namespace npuref::cann {

bool operator==(const AttrValue& a, const AttrValue& b);

}  // namespace npuref::cann

namespace npuref::shape_check {

// Of the inputs that a search makes.
inline constexpr std::size_t kHighestRank = 8;

// An input as it really is, and what of it the shape function is not told.
struct Operand {
  std::int32_t dtype = 0;
  std::int32_t format = kFormatNd;
  Shape dims;
  bool constant = false;
  std::vector<std::int64_t> values;
  Veil hidden;

  bool hides_anything() const { return hidden != Veil(); }
  Shape seen_dims() const { return hidden.over(dims); }
  // A constant's shape is always known, so hiding any of it hides the values too.
  bool seen_constant() const { return constant && !hides_anything(); }
  bool operator==(const Operand&) const = default;
};

enum class Hiding { None, Dims, Rank, Values };

// An output as a hint says it is. A dim of -1 may be anything.
struct Expected {
  Shape dims;
  std::optional<std::int32_t> dtype;

  bool operator==(const Expected&) const = default;
};

// One node of a graph.
struct Case {
  std::vector<std::vector<Operand>> inputs;  // by declaration: none, one, or a list's members
  std::vector<AttrValue> attrs;
  std::vector<std::uint32_t> output_counts;
  std::string soc;
  bool vouched = false;            // known to be valid, as a hint or a row of the operator's own case file is
  std::vector<Expected> expected;  // its outputs, if a hint gives them
  bool logging = false;            // also tried with debug logging on

  // The most drastic kind that any operand has.
  Hiding hiding() const;
  // What was known of the case no longer holds once it has changed.
  void disown() {
    vouched = false;
    expected.clear();
  }
  // With nothing hidden.
  Case whole() const;
  std::vector<Operand*> operands();
  std::vector<const Operand*> operands() const;
  bool operator==(const Case&) const = default;
};

// Every input present in `shape`, a list with one member; the first dtypes; attributes at their defaults.
Case plain_case(const Interface& op, const Shape& shape);

void set_dtypes(const Interface& op, const Combination& combination, std::size_t choice, Case& c);

// The combinations that the case's input dtypes belong to.
std::vector<const Combination*> matching_combinations(const Interface& op, const Case& c);

// After an edit: gives each small data dependency as many values as it has elements, and drops stale marks.
void normalize(const Interface& op, Case& c);

// What the definition lets a graph hide of the case, for cases::hide_some() and hide_in_turn().
std::vector<cases::Hideable> hideable(const Interface& op, Case& c);
Case hide_some(const Interface& op, cases::Choices& choices, Case c);

// Whether a dim or attribute is past 32 bits, or a tensor past 2^40 elements.
bool is_huge(const Case& c);

// Whether every number is within 2^16, and every tensor within 2^20 elements.
bool is_small(const Case& c);

}  // namespace npuref::shape_check
