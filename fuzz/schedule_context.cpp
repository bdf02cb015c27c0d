// AttentionWorkerCombine under any schedule context: a clean refusal, or kernels that agree with the
// reference.
#include "npuref/infer/schedule_context.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/cases/recipe.h"
#include "npuref/core/error.h"
#include "npuref/fuzz/targets.h"
#include "npuref/judge/judge.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"

namespace npuref::fuzz {
namespace {

namespace context = schedule_context;

// The first byte picks one of 256 small cases, and the rest are the start of its context.
Call valid_call(std::uint8_t number) {
  const Operator& op = get_operator("AttentionWorkerCombine");
  cases::Choices choices(cases::Random(1, op.name(), number));
  return cases::expand(cases::draw_recipe(op, choices, {}));
}

Call call_from(Input input) {
  Tensor state = Tensor::zeros(DType::Int8, {context::kBytes});
  const Input bytes = input.subspan(1, std::min<std::size_t>(input.size() - 1, context::kBytes));
  std::ranges::copy(bytes, state.as_mutable<std::uint8_t>().begin());
  return valid_call(input[0]).set_input("schedule_context", state);
}

void run_schedule_context(Input input) {
  if (input.empty()) return;
  const Call call = call_from(input);
  try {
    const verify::Judgement judgement = verify::judge(call, run(call));
    if (!judgement.passed()) throw std::logic_error(judgement.summary());
  } catch (const InvalidInput&) {
    return;
  }
}

std::string describe_schedule_context(Input input) {
  if (input.empty()) return "skipped";
  const Call call = call_from(input);
  const Tensor& state = call.input("schedule_context");
  return fmt::format(
      "token_data {}, need_schedule {}; micro_batch_num {}, micro_batch_id {}, buffer sizes {} and {}",
      type_string(call.input("token_data")), call.integer("need_schedule"),
      context::kMicroBatchNum.read(state), context::kMicroBatchId.read(state),
      context::kTokenInfoBytes.read(state), context::kTokenDataBytes.read(state));
}

std::vector<Seed> seeds() {
  std::vector<Seed> all;
  for (std::uint8_t number = 0; number < 6; ++number) {
    const Tensor state = valid_call(number).input("schedule_context");
    const auto fields = state.as<std::uint8_t>().first(context::kMicroBatchId.offset + 4);
    Seed& seed = all.emplace_back(1 + fields.size(), number);
    std::ranges::copy(fields, seed.begin() + 1);
  }
  return all;
}

}  // namespace

Target schedule_context_target() {
  return {"schedule_context", run_schedule_context, describe_schedule_context, seeds};
}

}  // namespace npuref::fuzz
