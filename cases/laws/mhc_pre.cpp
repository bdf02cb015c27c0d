#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::mhc_pre {
namespace {

void out_flag_leaves_the_first_outputs(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  run.expect_same("out_flag", run(Call(trial.call).set_attribute("out_flag", 0)),
                  run(Call(trial.call).set_attribute("out_flag", 1)));
}

// Doubling is exact, so without norm_eps the norm takes it out again exactly; so does halving gamma and
// doubling phi.
void coefficients_ignore_the_scale(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  Random random(trial.recipe.data_seed);
  const auto times = [](const Tensor& tensor, double factor) {
    const std::vector<double> values = to_doubles(tensor);
    return generate(tensor, [&](std::int64_t i) { return values[i] * factor; });
  };
  Call plain = trial.call;
  plain.set_attribute("norm_eps", 0).set_attribute("out_flag", 0);
  plain.set_input("x", generate(plain.input("x"), Pattern::Positive, random, {}));
  Call scaled = plain;
  scaled.set_input("x", times(plain.input("x"), 2));
  if (plain.has_input("gamma")) {
    scaled.set_input("gamma", times(plain.input("gamma"), 0.5))
        .set_input("phi", times(plain.input("phi"), 2));
  }
  NamedTensors coefficients = run(plain);
  coefficients.erase(coefficients.begin());
  run.expect_same("doubling x", coefficients, run(scaled));
}

void poisoned_token_leaves_the_others(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const Tensor& x = trial.call.input("x");
  if (x.size() == 0) return;
  const std::int64_t columns = trial.call.input("phi").shape()[1];
  const std::int64_t element = choices.below(x.size());
  const NamedTensors after = run(Call(trial.call).set_input("x", poisoned(x, element, 1)));
  for (std::size_t i = 0; const NamedTensor& before : run(trial.call)) {
    const std::int64_t per_token = before.tensor.size() / (x.size() / columns);
    run.expect_same("NaN in another token", before, after[i++].tensor, 0,
                    [&](std::int64_t at) { return at / per_token == element / columns; });
  }
}

}  // namespace

Laws all() {
  return {{{"out_flag_leaves_the_first_outputs", out_flag_leaves_the_first_outputs},
           {"coefficients_ignore_the_scale", coefficients_ignore_the_scale},
           {"poisoned_token_leaves_the_others", poisoned_token_leaves_the_others}}};
}

}  // namespace npuref::cases::laws::mhc_pre
