#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::attention_update {
namespace {

// One query's attention over some keys, straight from its definition.
struct Attention {
  double total = 0;
  std::vector<double> weighted;

  explicit Attention(std::size_t width) : weighted(width) {}

  void add_key(double score, const std::vector<double>& value) {
    total += std::exp(score);
    for (std::size_t d = 0; d < value.size(); ++d) weighted[d] += std::exp(score) * value[d];
  }
  double lse() const { return std::log(total); }
  double output(std::size_t d) const { return total == 0 ? 0 : weighted[d] / total; }
};

void split_attention_equals_whole(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const std::size_t shards = trial.call.list("go").size();
  const std::int64_t width = std::min<std::int64_t>(trial.call.input("go").shape()[1], 40);
  Random random(trial.recipe.data_seed);

  // Keys fall into shards at random, so that some shards stay empty.
  Attention whole(width);
  std::vector<Attention> parts(shards, whole);
  for (std::int64_t keys = choices.between(1, 24); keys > 0; --keys) {
    const double score = 12 * random.unit() - 6;
    std::vector<double> value(width);
    for (double& element : value) element = 2 * random.unit() - 1;
    whole.add_key(score, value);
    parts[random.below(shards)].add_key(score, value);
  }
  Call call(trial.call.op());
  call.set_attribute("update_type", 1);
  for (const Attention& part : parts) {
    call.list("lse").push_back(from_doubles(DType::Float32, {1}, {part.lse()}));
    call.list("go").push_back(generate(Tensor::placeholder(DType::Float32, {1, width}),
                                       [&](std::int64_t d) { return part.output(d); }));
  }

  // Each |lse| is below 16 and each |value| below 1: rounding a part's lse and the merged one costs 8
  // roundings each, and the rest a few for each of the at most 24 shards that hold a key.
  constexpr double kTolerance = 128 * 0x1p-24;
  const NamedTensors merged = run(call);
  const auto expect_near = [&](std::string_view name, double got, double wanted) {
    if (!(std::abs(got - wanted) <= kTolerance))
      run.fail(fmt::format("merged {} is {}, but {} unsplit", name, got, wanted));
  };
  for (std::size_t d = 0; const double value : to_doubles(merged[0].tensor))
    expect_near("output", value, whole.output(d++));
  expect_near("lse_m", to_doubles(merged[1].tensor)[0], whole.lse());
}

void poisoned_row_leaves_the_others(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const std::int64_t rows = trial.call.input("lse").size();
  if (rows == 0) return;
  const std::int64_t row = choices.below(rows);
  Call call = trial.call;
  for (const std::string_view list : {"lse", "go"}) {
    Tensor& shard = call.list(list)[choices.below(call.list(list).size())];
    shard = poisoned(shard, row * (shard.size() / rows), shard.size() / rows);
  }
  const NamedTensors after = run(call);
  for (std::size_t i = 0; const NamedTensor& before : run(trial.call)) {
    const std::int64_t width = before.tensor.size() / rows;
    run.expect_same("NaN in another row", before, after[i++].tensor, 0,
                    [&](std::int64_t at) { return at / width == row; });
  }
}

void update_type_leaves_the_output(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  run.expect_same("update_type", run(Call(trial.call).set_attribute("update_type", 0)),
                  run(Call(trial.call).set_attribute("update_type", 1)));
}

}  // namespace

Laws all() {
  return {{{"split_attention_equals_whole", split_attention_equals_whole},
           {"poisoned_row_leaves_the_others", poisoned_row_leaves_the_others},
           {"update_type_leaves_the_output", update_type_leaves_the_output}}};
}

}  // namespace npuref::cases::laws::attention_update
