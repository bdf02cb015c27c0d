#pragma once

#include <string>
#include <vector>

#include "npuref/core/call.h"

// What is kept of one judged case, so that many can be sorted by fault.
namespace npuref::verify {

// A known wrong variant that reproduces an output's wrong elements.
struct Match {
  std::string cause;
  bool in_places = false;  // it would also spoil elements that are right
  int evidence = 0;        // how many unlike errors it reproduces
};

// What all the wrong values of an output have in common; the more telling come later.
enum class Look { Nothing, Constant, Offset, Ratio };

struct OutputSymptoms {
  std::string name;
  Look look = Look::Nothing;
  std::vector<Match> matches;
};

// One thing that can be said of a case.
struct Trait {
  enum class Kind { Word, Size, Flag };

  Kind kind;
  std::string name;
  std::string word;
  std::int64_t size = 0;
};
inline constexpr std::string_view kKindOfData = "the kind of data";  // a trait of generated cases
using Traits = std::vector<Trait>;

// Dtypes, attributes, the operator's own quantities, dims, and edge classes; the plainest first.
Traits traits_of(const Call& call);

void add_dims(Traits& traits, const std::string& operand, const Shape& shape);

struct Symptoms {
  std::string op;
  Traits traits;
  std::int64_t size = 0;              // of the inputs
  std::vector<OutputSymptoms> wrong;  // the outputs with wrong values
  std::vector<std::string> too_wide;  // causes that would spoil elements that are right
  bool causes_tried = true;
  bool has_values = true;  // a case whose outputs are empty passes whatever the fault
};

Symptoms symptoms_of(const Call& call);

}  // namespace npuref::verify
