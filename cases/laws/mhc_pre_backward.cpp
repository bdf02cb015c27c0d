#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "npuref/cases/families.h"
#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::mhc_pre_backward {
namespace {

// Normal data, with the inv_rms and h_mix that MhcPre gives for it without norm_eps.
Call with_saved_values(const Trial& trial) {
  Call call = trial.call;
  Random random(trial.recipe.data_seed);
  const std::int64_t mixes = call.input("phi").shape()[0];
  const std::int64_t length = call.input("phi").shape()[1];
  fill_input(call, "x",
             [&](std::int64_t) { return (random.below(2) == 0 ? 1 : -1) * (0.5 + random.unit()); });
  fill_input(call, "phi", [&](std::int64_t) { return bell(random) / std::sqrt(length); });
  for (const std::string_view name : {"grad_h_post", "grad_h_res"})
    fill_input(call, name, [&](std::int64_t) { return bell(random); });
  fill_input(call, "grad_h_in", [](std::int64_t) { return 0; });
  call.list("grad_x_post").clear();
  const std::vector<double> x = to_doubles(call.input("x"));
  const std::vector<double> phi = to_doubles(call.input("phi"));
  const std::vector<double> gamma =
      call.has_input("gamma") ? to_doubles(call.input("gamma")) : std::vector<double>(length, 1);
  fill_input(call, "inv_rms", [&](std::int64_t token) {
    const double* const row = &x[token * length];
    return 1 / std::sqrt(std::inner_product(row, row + length, row, 0.0) / length);
  });
  fill_input(call, "h_mix", [&](std::int64_t at) {
    double sum = 0;
    for (std::int64_t c = 0; c < length; ++c)
      sum += x[at / mixes * length + c] * gamma[c] * phi[at % mixes * length + c];
    return sum;
  });
  return call;
}

// Scaling phi, gamma or alpha changes the logits alike, and scaling x does not change them. The sum of a
// gradient times its operand is the slope of such a scaling.
void scalings_have_the_right_slopes(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const Call call = with_saved_values(trial);
  const NamedTensors gradients = run(call);
  const auto slope = [&](const std::string& input) {
    return inner_product(*find_tensor(gradients, "grad_" + input), call.input(input));
  };
  // Each of these terms is of about unit size, and so is a token's grad_x as a vector.
  const auto terms = static_cast<double>(call.input("h_mix").size());
  for (const std::string input : {"phi", "gamma"}) {
    if (call.has_input(input) && !(std::abs(slope(input) - slope("alpha")) <= 1e-4 * terms))
      run.fail(fmt::format("scaling {} has the slope {}, but scaling alpha {}", input, slope(input),
                           slope("alpha")));
  }
  const Tensor& grad_x = gradients[0].tensor;
  const double reach =
      std::sqrt(inner_product(grad_x, grad_x) * inner_product(call.input("x"), call.input("x")));
  if (!(std::abs(slope("x")) <= 0x1p-8 * reach + 1e-4 * terms))
    run.fail(fmt::format("scaling x has the slope {}", slope("x")));
}

void no_gradient_leaves_grad_x_post(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  Call call = trial.call;
  for (const std::string_view name : {"grad_h_in", "grad_h_post", "grad_h_res"})
    fill_input(call, name, [](std::int64_t) { return 0; });
  for (const NamedTensor& gradient : run(call)) {
    const bool passes_on = gradient.name == "grad_x" && call.has_input("grad_x_post");
    run.expect_same("a zero gradient", gradient,
                    passes_on ? call.input("grad_x_post")
                              : Tensor::zeros(gradient.tensor.dtype(), gradient.tensor.shape()));
  }
}

}  // namespace

Laws all() {
  return {{{"scalings_have_the_right_slopes", scalings_have_the_right_slopes},
           {"no_gradient_leaves_grad_x_post", no_gradient_leaves_grad_x_post}}};
}

}  // namespace npuref::cases::laws::mhc_pre_backward
