#include <algorithm>

#include "npuref/cases/laws/runner.h"
#include "npuref/infer/schedule_context.h"

namespace npuref::cases::laws::attention_worker_combine {
namespace {

// Only one row of the chosen micro-batch keeps its tokens; the rest become 0xFF, a NaN where the dtype has
// one.
void row_needs_only_its_own_tokens(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const Tensor& data = trial.call.input("token_data");
  const std::int64_t rows = data.shape()[1];
  if (rows == 0) return;
  const std::int64_t row = choices.below(rows);
  const std::int64_t batch = schedule_context::micro_batch(trial.call.input("schedule_context"),
                                                           trial.call.integer("need_schedule") == 1);
  const std::size_t row_bytes = data.bytes().size() / data.shape()[0] / rows;
  const std::size_t offset = (batch * rows + row) * row_bytes;
  Tensor others_poisoned = Tensor::allocate(data.dtype(), data.shape());
  std::ranges::fill(others_poisoned.mutable_bytes(), std::byte{0xFF});
  std::ranges::copy(data.bytes().subspan(offset, row_bytes),
                    others_poisoned.mutable_bytes().begin() + offset);

  const Tensor after = run(Call(trial.call).set_input("token_data", others_poisoned))[0].tensor;
  run.expect_same("NaN in other rows", {"y", slice_rows(run(trial.call)[0].tensor, row, 1)},
                  slice_rows(after, row, 1));
}

// The context that comes back names the micro-batch that was combined, so an unscheduled call repeats the
// result.
void returned_context_repeats_the_call(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  NamedTensors first = run(trial.call);
  Call again = trial.call;
  again.set_input("schedule_context", *find_tensor(first, "schedule_context_out"))
      .set_attribute("need_schedule", 0);
  if (const Tensor* flags = find_tensor(first, "token_info_out")) again.set_input("token_info", *flags);
  run.expect_same("calling again with the returned state", first, run(again));
}

// With every routed weight 0 and finite routed tokens, what is left is the shared expert.
void zero_weights_leave_the_shared_expert(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  if (trial.call.integer("token_dtype") > 1) return;
  Random random(trial.recipe.data_seed);
  const Tensor data = generate(trial.call.input("token_data"), Pattern::Normal, random, {});
  const Tensor weights = Tensor::zeros(DType::Float32, trial.call.input("expert_scales").shape());
  const NamedTensors outputs =
      run(Call(trial.call).set_input("token_data", data).set_input("expert_scales", weights));

  const Shape& shape = data.shape();
  const std::int64_t batch =
      schedule_context::kMicroBatchId.read(*find_tensor(outputs, "schedule_context_out"));
  for (std::int64_t row = 0; row < shape[1]; ++row) {
    const std::int64_t shared_slot = (batch * shape[1] + row + 1) * shape[2] - 1;
    run.expect_same("a weight of 0", {"y", slice_rows(outputs[0].tensor, row, 1)}, data,
                    shared_slot * shape[3]);
  }
}

}  // namespace

Laws all() {
  return {{{"row_needs_only_its_own_tokens", row_needs_only_its_own_tokens},
           {"returned_context_repeats_the_call", returned_context_repeats_the_call},
           {"zero_weights_leave_the_shared_expert", zero_weights_leave_the_shared_expert}}};
}

}  // namespace npuref::cases::laws::attention_worker_combine
