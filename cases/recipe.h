#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "npuref/runtime/operators.h"
#include "npuref/cases/choices.h"
#include "npuref/cases/data.h"

namespace npuref::verify {

enum class Size {
  Tiny,          // hundreds of elements: thousands of cases a second
  Medium,        // also long reductions and each dim's limit on the chip, in up to about a million elements
  Large,         // production shapes
  Unrealizable,  // dims up to 2^62, for inference alone
};

// What a generated case must stay within. Soc::Any also reaches what only the CPU computes.
struct Envelope {
  Soc soc = Soc::Any;
  Size size = Size::Tiny;
};

// A small description of a valid case.
struct Recipe {
  Call call;  // inputs are placeholders, but for the small ones that steer the operator
  Pattern pattern = Pattern::Ones;
  std::uint32_t data_seed = 0;
};

// A corner that generators must reach. It is recognised from the case itself, not claimed by the generator.
struct EdgeClass {
  std::string_view name;
  bool (*contains)(const Recipe&);
};

// Turns a valid call into one that breaks `rule`, and no rule that is checked before it.
struct Breaker {
  std::string_view rule;
  void (*apply)(Choices&, Call&);
};

// A call whose reference computes in less precision than was asked for.
struct Rival {
  std::string_view precision;
  Call call;
};

// How to make cases for one operator.
struct Recipes {
  void (*draw)(Choices&, const Envelope&, Call&);  // shapes, dtypes and attributes
  void (*fill)(Pattern, Random&, Call&);           // data, such that a correct float32 device can pass
  std::vector<EdgeClass> edges;
  std::vector<Breaker> breakers;
  // Whether inference is by its rules free to guess this output, once `whole` has been reduced to `hidden`.
  bool (*is_guessed)(const Call& whole, const Call& hidden, std::size_t output) = nullptr;
  // A precision that this call's bounds are too wide to rule out element by element, if there is one.
  std::optional<Rival> (*coarser)(const Call&) = nullptr;
};

const Recipes& recipes_of(const Operator& op);

Recipe draw_recipe(const Operator& op, Choices& choices, const Envelope& envelope);

// The call with all its data, ready to run. The same bytes on every platform.
Call expand(const Recipe& recipe);

// The call as a graph compiler may see it: some dims, ranks or values unknown.
Call hide(Choices& choices, const Call& call);

// Breaks the labelled rule, one of all_rules(), in a valid call. A run-time rule needs an expanded call.
Call break_rule(Choices& choices, const Call& call, std::string_view rule);

// The edge classes, shared and the operator's own, that the recipe is in.
std::vector<std::string_view> edges_of(const Recipe& recipe);
std::vector<std::string_view> all_edges(const Operator& op);

namespace recipes {

const Recipes& attention_update();
const Recipes& attention_worker_combine();
const Recipes& dynamic_mx_quant();
const Recipes& mhc_pre();
const Recipes& nsa_compress();

}  // namespace recipes
}  // namespace npuref::verify
