#include <cmath>

#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::nsa_compress {
namespace {

struct Sequence {
  std::int64_t begin;
  std::int64_t length;
};

std::vector<Sequence> sequences_of(const Call& call) {
  std::vector<Sequence> sequences;
  std::int64_t begin = 0;
  for (const std::int64_t value : call.input("actSeqLenOptional").as<std::int64_t>()) {
    sequences.push_back({begin, call.integer("actSeqLenType") == 0 ? value - begin : value});
    begin += sequences.back().length;
  }
  return sequences;
}

Call alone(const Call& call, Sequence sequence) {
  return Call(call)
      .set_input("input", slice_rows(call.input("input"), sequence.begin, sequence.length))
      .set_input("actSeqLenOptional", Tensor::of(DType::Int64, std::vector{sequence.length}));
}

void batch_equals_sequences_alone(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const Tensor batch = run(trial.call)[0].tensor;
  std::int64_t rows = 0;
  std::int64_t offset = 0;
  for (const Sequence sequence : sequences_of(trial.call)) {
    const NamedTensor part = run(alone(trial.call, sequence))[0];
    run.expect_same("running a sequence alone", part, batch, offset);
    rows += part.tensor.shape()[0];
    offset += part.tensor.size();
  }
  if (rows != batch.shape()[0]) run.fail("the sequences alone give another number of rows than the batch");
}

// With a weight of 1 at one position and 0 elsewhere, the operator only picks rows.
void one_hot_weight_picks_rows(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const std::vector<Sequence> sequences = sequences_of(trial.call);
  if (sequences.empty()) return;
  Call call = alone(trial.call, choices.pick_from(sequences));
  const Tensor weight = call.input("weight");
  const std::int64_t position = choices.below(weight.shape()[0]);
  Random random(trial.recipe.data_seed);
  const Tensor input = generate(call.input("input"), Pattern::Normal, random, {});
  call.set_input("input", input);
  call.set_input("weight",
                 generate(weight, [&](std::int64_t i) { return i / weight.shape()[1] == position; }));

  const Tensor output = run(call)[0].tensor;
  for (std::int64_t window = 0; window < output.shape()[0]; ++window) {
    const Tensor picked = slice_rows(input, window * call.integer("compressStride") + position, 1);
    run.expect_same("a one-hot weight", {"output", slice_rows(output, window, 1)}, picked);
  }
}

void poisoned_head_leaves_the_others(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const Tensor& input = trial.call.input("input");
  if (input.size() == 0) return;
  const std::int64_t heads = input.shape()[1];
  const std::int64_t width = input.shape()[2];
  const std::int64_t vector = choices.below(input.size() / width);
  const NamedTensors after = run(Call(trial.call).set_input("input", poisoned(input, vector * width, width)));
  run.expect_same("NaN in another head", run(trial.call)[0], after[0].tensor, 0,
                  [&](std::int64_t i) { return i / width % heads == vector % heads; });
}

}  // namespace

Laws all() {
  return {{{"batch_equals_sequences_alone", batch_equals_sequences_alone},
           {"one_hot_weight_picks_rows", one_hot_weight_picks_rows},
           {"poisoned_head_leaves_the_others", poisoned_head_leaves_the_others}}};
}

}  // namespace npuref::cases::laws::nsa_compress
