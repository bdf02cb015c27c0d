#include <fmt/format.h>

#include <cmath>

#include "npuref/cases/families.h"
#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::nsa_compress_grad {
namespace {

// NsaCompress is linear in each operand, so the sum of gradient times operand is the same for both: that of
// outputGrad times the output. Positive terms keep the rounding of either sum within that of one gradient.
void both_gradients_give_the_same_total(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  Call call = trial.call;
  Random random(trial.recipe.data_seed);
  fill_input(call, "weight", [&](std::int64_t) { return 0.25 + random.unit(); });
  for (const std::string_view name : {"input", "outputGrad"})
    fill_input(call, name, [&](std::int64_t) { return (0.25 + random.unit()) / 16; });
  const NamedTensors gradients = run(call);
  const double by_input = inner_product(gradients[0].tensor, call.input("input"));
  const double by_weight = inner_product(gradients[1].tensor, call.input("weight"));
  if (!(std::abs(by_input - by_weight) <= 0x1.1p-7 * by_input))
    run.fail(fmt::format("inputGrad times input adds up to {}, but weightGrad times weight to {}", by_input,
                         by_weight));
}

}  // namespace

Laws all() { return {{{"both_gradients_give_the_same_total", both_gradients_give_the_same_total}}}; }

}  // namespace npuref::cases::laws::nsa_compress_grad
