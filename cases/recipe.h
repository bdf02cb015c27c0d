#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/cases/choices.h"
#include "npuref/cases/data.h"
#include "npuref/cases/domain.h"
#include "npuref/infer/inference.h"

namespace npuref::cases {

enum class Size {
  Tiny,          // hundreds of elements: thousands of cases a second
  Medium,        // also long reductions and each dim's limit on the chip, in up to about a million elements
  Large,         // up to tens of millions of elements
  Unrealizable,  // dims up to 2^62, for inference alone
};

// What a generated case must stay within. Soc::Any also reaches what only the CPU computes.
struct Envelope {
  Soc soc = Soc::Any;
  Size size = Size::Tiny;
  Domain domain;
  // A tape may then hold dims beyond `size`, so whoever shrinks one must refuse cases that grow.
  bool steered = false;
};

// A small description of a valid case.
struct Recipe {
  Call call;  // inputs are placeholders, but for the small ones that steer the operator
  Pattern pattern = Pattern::Ones;
  std::uint32_t data_seed = 0;
};

// A corner that generators must reach. It is recognised from the case itself, not claimed by the generator.
struct EdgeClass {
  std::string name;
  std::function<bool(const Recipe&)> contains;
};

// Turns a valid call into one that breaks `rule`, and no rule that is checked before it.
struct Breaker {
  std::string rule;
  std::function<void(Choices&, Call&)> apply;
};

// A call whose reference computes in less precision than was asked for.
struct Rival {
  std::string_view precision;
  Call call;
};

// Something of a call that a Domain can name beside its operands, such as its count of rows.
struct Quantity {
  std::string name;
  std::function<Attribute(const Call&)> of;
};

// The calls that a port's suite opens with. Each string is a Domain's conditions, with spaces between them.
// Those that the chip or the port's own domain rules out are left out.
struct Plan {
  // What models call, small ones first. Attributes that are not named have their defaults.
  std::vector<std::string> ordinary;
  // Each lists the alternatives of one discrete choice, cheap ones first. Every pair of alternatives of two
  // choices is covered. By default: the inputs' dtypes and presence, and the first input's size and
  // alignment.
  std::vector<std::vector<std::string>> choices;
  std::vector<std::string> large;  // production sizes, which only --large asks for
  std::string huge;                // what to hold fixed while an input grows past 2^31 elements
  std::vector<Quantity> quantities;
};

// How to make cases for one operator. Only `draw` is required.
struct Recipes {
  std::function<void(Choices&, const Envelope&, Call&)> draw;  // shapes, dtypes and attributes
  // Data, such that a correct float32 device can pass. By default, fill_placeholders().
  std::function<void(Pattern, Random&, Call&)> fill;
  std::vector<EdgeClass> edges;
  std::vector<Breaker> breakers;  // for the rules that are not intervals
  // A precision that this call's bounds are too wide to rule out element by element, if there is one.
  std::optional<Rival> (*coarser)(const Call&) = nullptr;
  Plan plan;
  std::size_t patterns = kPatternNames.size();  // how many of the kinds of data apply, from the first on
};

// A case that falls outside the envelope's domain is steered into it. Throws Error if no case fits.
Recipe draw_recipe(const Operator& op, Choices& choices, const Envelope& envelope);

// Gives each input that has no data yet values of the pattern, small enough that float32 sums of their
// products stay finite.
void fill_placeholders(Pattern pattern, Random& random, Call& call);

// The call with all its data, ready to run. The same bytes on every platform.
Call expand(const Recipe& recipe);

// Those of all_rules() that break_rule() can break.
std::vector<Rule> breakable_rules(const Operator& op);

// Breaks the labelled rule, one of those, in a valid call. A run-time rule needs an expanded call.
Call break_rule(Choices& choices, const Call& call, std::string_view rule);

// The edge classes, shared and the operator's own, that the recipe is in.
std::vector<std::string_view> edges_of(const Recipe& recipe);
std::vector<std::string_view> all_edges(const Operator& op);

}  // namespace npuref::cases
