#include "npuref/cases/families.h"
#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::rms_norm_dynamic_mx_quant {
namespace {

// Doubling is exact. Without epsilon the norm takes it out of x again; from gamma and beta it goes to the
// scales.
void doubling_moves_only_the_scales(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const auto results = [&](double x_factor, double weight_factor) {
    Call call = Call(trial.call).set_attribute("epsilon", 0).set_attribute("output_rstd", false);
    Random random(trial.recipe.data_seed);
    fill_input(call, "x", [&](std::int64_t) { return x_factor * (0.5 + random.unit()); });
    for (const std::string_view name : {"gamma", "beta"})
      fill_input(call, name, [&](std::int64_t) { return weight_factor * (0.5 + random.unit()); });
    return run(call);
  };
  NamedTensors expected = results(1, 1);
  run.expect_same("doubling x", expected, results(2, 1));
  for (std::uint8_t& code : expected[1].tensor.as_mutable<std::uint8_t>()) code += code == 0 ? 0 : 1;
  run.expect_same("doubling gamma and beta", expected, results(1, 2));
}

void poisoned_row_leaves_the_others(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const Tensor& x = trial.call.input("x");
  if (x.size() == 0) return;
  const std::int64_t length = x.shape().back();
  const std::int64_t element = choices.below(x.size());
  const NamedTensors after = run(Call(trial.call).set_input("x", poisoned(x, element, 1)));
  for (std::size_t i = 0; const NamedTensor& before : run(trial.call)) {
    const std::int64_t per_row = before.tensor.size() / (x.size() / length);
    run.expect_same("NaN in another row", before, after[i++].tensor, 0,
                    [&](std::int64_t at) { return at / per_row == element / length; });
  }
}

}  // namespace

Laws all() {
  return {{{"doubling_moves_only_the_scales", doubling_moves_only_the_scales},
           {"poisoned_row_leaves_the_others", poisoned_row_leaves_the_others}}};
}

}  // namespace npuref::cases::laws::rms_norm_dynamic_mx_quant
