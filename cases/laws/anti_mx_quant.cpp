#include "npuref/cases/families.h"
#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::anti_mx_quant {
namespace {

// Under scales of 1 the elements come back as they are, and doubling one scale doubles one block of them.
void one_scale_rules_one_block(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  Call call = trial.call;
  const Shape shape = call.input("x").shape();
  if (call.input("x").size() == 0) return;
  const std::size_t axis = (call.integer("axis") + shape.size()) % shape.size();
  const auto place_of = [&](std::int64_t element) {
    Shape place = coordinates(shape, element);
    place.push_back(place[axis] / 32 % 2);
    place[axis] /= 64;
    return place;
  };
  const Shape doubled = place_of(choices.below(call.input("x").size()));
  const Shape scales = call.input("mxscale").shape();
  Random random(trial.recipe.data_seed);
  fill_input(call, "x", [&](std::int64_t) { return bell(random); });
  fill_input(call, "mxscale", [&](std::int64_t at) { return coordinates(scales, at) == doubled ? 2 : 1; });
  const std::vector<double> x = to_doubles(call.input("x"));
  const NamedTensor y = run(call)[0];
  run.expect_same("doubling one scale", y, generate(y.tensor, [&](std::int64_t at) {
                    return x[at] * (place_of(at) == doubled ? 2 : 1);
                  }));
}

}  // namespace

Laws all() { return {{{"one_scale_rules_one_block", one_scale_rules_one_block}}}; }

}  // namespace npuref::cases::laws::anti_mx_quant
