#pragma once

#include "npuref/cases/recipe.h"
#include "npuref/golden/contents.h"
#include "npuref/golden/estimate.h"

namespace npuref::golden {

// A size that a Family chooses: a multiple of `step` from `low` to `high`.
struct Variable {
  std::int64_t example;
  std::int64_t low = example;
  std::int64_t high = example;
  std::int64_t step = 1;
  int power = 1;                       // of it, with which the golden's work grows
  std::int64_t longest = example;      // that is drawn unless a domain asks for more
  std::optional<std::size_t> at_most;  // the extent that must be at least as large as its own

  bool is_free() const { return low < high; }
};

// All of the example's dims of one size, or one integer of an attribute: a product of variables, plus
// `offset`. Extent i has variable i among its factors.
struct Extent {
  std::int64_t example;
  std::vector<std::size_t> factors;
  std::int64_t offset = 0;
};

// A value for each variable.
using Sizes = std::vector<std::int64_t>;

// The calls that are like one example: its dtypes, ranks and attributes, with other sizes and data.
struct Family {
  // Every dim is fixed, and every input holds the example's values.
  explicit Family(Call call);

  struct AttributePart {
    std::size_t position;
    std::size_t member;  // of a list
    std::size_t extent;
  };

  Call example;
  std::vector<Variable> variables;
  std::vector<Extent> extents;  // the dims above 1 from small to large, then the attributes' integers
  std::size_t dims = 0;
  std::vector<AttributePart> attribute_parts;
  std::vector<std::vector<Contents>> contents;  // as the example's inputs
  bool gives_infinities = false;                // even for the example, as a masking does
  Traits traits;

  std::optional<std::size_t> extent_of_dim(std::int64_t example_dim) const;
  std::int64_t extent(std::size_t index, const Sizes& sizes) const;
  Sizes example_sizes() const;

  // Sets the call's attributes, and its inputs to placeholders.
  void shape(Sizes sizes, Call& call) const;
  Sizes draw(cases::Choices& choices, cases::Size size) const;

  // The extents that the call has, if its dims are tied and fixed as this family's.
  std::optional<Sizes> extents_of(const Call& call) const;
  // Whether the call has this family's dtypes, ranks and attributes.
  bool resembles(const Call& call) const;

  // Gives the shaped call data: inputs at `only`, or all, in that style, and the others ordinary. False if
  // there is none.
  bool fill(Call& call, Style style, std::optional<std::size_t> only, cases::Random& random) const;
};

// Asks the golden how the example may vary.
Family learn_family(const Golden& golden, const Definition& definition, Call example);

// Gives the call data of that style, made valid by the definition. Returns the golden's results in float32,
// if it has any and they are finite in their dtypes.
std::optional<Outputs> try_data(const Golden& golden, const Definition& definition, const Family& family,
                                Call& call, Style style, std::optional<std::size_t> only,
                                cases::Random& random);

}  // namespace npuref::golden
