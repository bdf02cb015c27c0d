#include <fmt/format.h>

#include <cmath>

#include "npuref/cases/families.h"
#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::mhc_sinkhorn {
namespace {

void rows_and_columns_add_up_to_one(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  Call call = trial.call;
  Random random(trial.recipe.data_seed);
  fill_input(call, "h_res", [&](std::int64_t) { return random.unit(); });
  call.set_attribute("eps", 0).set_attribute("num_iters", 20).set_attribute("out_flag", 0);
  const std::int64_t n = call.input("h_res").shape().back();
  const std::vector<double> y = to_doubles(run(call)[0].tensor);
  for (std::int64_t line = 0; line * n < std::ssize(y); ++line) {
    double row = 0;
    double column = 0;
    for (std::int64_t k = 0; k < n; ++k) {
      row += y[line * n + k];
      column += y[(line / n * n + k) * n + line % n];
    }
    const bool are_ones = std::abs(row - 1) < 1e-5 && std::abs(column - 1) < 1e-5;
    if (!are_ones) run.fail(fmt::format("a row adds up to {} and a column to {}", row, column));
  }
}

// Also in the steps, which the judge leaves open for many tokens.
void token_alone_equals_token_in_batch(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const Tensor& h_res = trial.call.input("h_res");
  if (h_res.size() == 0) return;
  const std::int64_t n = h_res.shape().back();
  const std::int64_t tokens = h_res.size() / (n * n);
  const std::int64_t token = choices.below(tokens);
  const Call batch = Call(trial.call).set_attribute("out_flag", tokens <= 256 ? 1 : 0);
  const NamedTensors all = run(batch);
  const Tensor alone = slice_rows(h_res.reinterpreted(DType::Float32, {tokens, n, n}), token, 1);
  for (std::size_t i = 0; const NamedTensor& part : run(Call(batch).set_input("h_res", alone)))
    run.expect_same("running a token alone", part, all[i++].tensor, token * part.tensor.size());
}

}  // namespace

Laws all() {
  return {{{"rows_and_columns_add_up_to_one", rows_and_columns_add_up_to_one},
           {"token_alone_equals_token_in_batch", token_alone_equals_token_in_batch}}};
}

}  // namespace npuref::cases::laws::mhc_sinkhorn
