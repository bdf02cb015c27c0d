#include "npuref/cases/families.h"
#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::mhc_post {
namespace {

// Where h_res only rotates the streams and nothing is added, stream i becomes stream i + shift.
void permutation_moves_the_streams(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  Call call = trial.call;
  const std::int64_t n = call.input("x").shape().end()[-2];
  const std::int64_t width = call.input("x").shape().back();
  const std::int64_t shift = call.has_input("h_res") ? choices.below(n) : 0;
  Random random(trial.recipe.data_seed);
  for (const std::string_view name : {"x", "h_out"})
    fill_input(call, name, [&](std::int64_t) { return bell(random); });
  fill_input(call, "h_res", [&](std::int64_t at) { return (at / n + shift) % n == at % n; });
  fill_input(call, "h_post", [](std::int64_t) { return 0; });
  const std::vector<double> x = to_doubles(call.input("x"));
  const Tensor moved = generate(call.input("x"), [&](std::int64_t at) {
    const std::int64_t j = at / width % n;
    return x[at + ((j + n - shift) % n - j) * width];
  });
  run.expect_same("a permutation", run(call)[0], moved);
}

void poisoned_column_leaves_the_others(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const Tensor& x = trial.call.input("x");
  if (x.size() == 0) return;
  const std::int64_t width = x.shape().back();
  const std::int64_t reach = trial.call.has_input("h_res") ? x.shape().end()[-2] * width : width;
  const std::int64_t element = choices.below(x.size());
  run.expect_same(
      "NaN elsewhere in x", run(trial.call)[0],
      run(Call(trial.call).set_input("x", poisoned(x, element, 1)))[0].tensor, 0,
      [&](std::int64_t at) { return at / reach == element / reach && at % width == element % width; });
}

}  // namespace

Laws all() {
  return {{{"permutation_moves_the_streams", permutation_moves_the_streams},
           {"poisoned_column_leaves_the_others", poisoned_column_leaves_the_others}}};
}

}  // namespace npuref::cases::laws::mhc_post
