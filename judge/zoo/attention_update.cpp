#include <algorithm>
#include <cmath>
#include <numbers>

#include "npuref/judge/zoo/style.h"

namespace npuref::zoo::attention_update {
namespace {

enum class Fault {
  None,
  ByExp2,
  Staged,
  SloppyExp,
  FlushedWeights,
  Divided,
  Base2,
  Base2IntoExp,
  AllEmptyIsNeutral,
  NoMaximum,
  MaximumFromZero,
  MaximumFromSentinel,
  SharedMaximum,
  PlusInfinityKept,
  FirstEmptyGivesNan,
  AllEmptyGivesZero,
  NoStartingShard,
  NanTakenAsEmpty,
  HalfLse,
  HalfMergedLse,
  CoarseExp,
  CoarseLog,
  SmallWeightsDropped,
  EpsilonInSum,
  TwelveShards,
  PaddedShards,
  NarrowStages,
  NoMergedLse,
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::ByExp2, Kind::Correct, "exp and ln through base 2"},
    {Fault::Staged, Kind::Correct, "15 shards at a time, as on A2/A3"},
    {Fault::SloppyExp, Kind::Correct, "exp and ln up to 3 ulps low"},
    {Fault::FlushedWeights, Kind::Correct, "subnormal weights flushed"},
    {Fault::Divided, Kind::OtherAlgorithm, "weights divided by their sum, even beside sentinels",
     "divided by their sum"},
    {Fault::Base2, Kind::WrongConvention, "lse merged in base 2", "taken as a base-2"},
    {Fault::Base2IntoExp, Kind::WrongConvention, "lse times log2(e) given to exp", "goes into exp"},
    {Fault::AllEmptyIsNeutral, Kind::EmptyShard, "all shards empty gives 0 and -inf", "all empty gives 0"},
    {Fault::NoMaximum, Kind::OtherAlgorithm, "maximum not subtracted"},
    {Fault::MaximumFromZero, Kind::OtherAlgorithm, "maximum starts at 0"},
    {Fault::MaximumFromSentinel, Kind::OtherAlgorithm, "maximum starts at -65504"},
    {Fault::SharedMaximum, Kind::LeakAcrossRows, "maximum carried over from the row before"},
    {Fault::PlusInfinityKept, Kind::EmptyShard, "+inf not taken as empty", "not taken for an empty"},
    {Fault::FirstEmptyGivesNan, Kind::EmptyShard, "NaN if the first two shards are empty",
     "an empty shard gives NaN"},
    {Fault::AllEmptyGivesZero, Kind::EmptyShard, "all shards empty gives 0", "all empty gives 0"},
    {Fault::NoStartingShard, Kind::EmptyShard, "over 16 empty shards give NaN", "an empty shard gives NaN",
     Soc::Ascend910B},
    {Fault::NanTakenAsEmpty, Kind::SpecialValues, "NaN lse taken as empty"},
    {Fault::HalfLse, Kind::DoubleRounding, "lse read with 11 bits", "lse is rounded to float16"},
    {Fault::HalfMergedLse, Kind::DoubleRounding, "merged lse kept in 17 bits"},
    {Fault::CoarseExp, Kind::NarrowAccumulator, "exp good to 14 bits"},
    {Fault::CoarseLog, Kind::NarrowAccumulator, "ln good to 14 bits"},
    {Fault::SmallWeightsDropped, Kind::PartialReduction, "weights under 1e-7 dropped"},
    {Fault::EpsilonInSum, Kind::OtherAlgorithm, "1e-4 added before ln"},
    {Fault::TwelveShards, Kind::PartialReduction, "at most 12 shards merged"},
    {Fault::PaddedShards, Kind::TailReadAsFull, "shards padded to an even count with lse 0"},
    {Fault::NarrowStages, Kind::NarrowAccumulator, "stages hand over 16-bit sums", "", Soc::Ascend910B},
    {Fault::NoMergedLse, Kind::WrongConvention, "lse_m is the maximum"},
};

constexpr std::size_t kMostUnstaged = 16;
constexpr float kStartingLse = -1e38F;

float exponential(float x, Fault fault) {
  if (fault == Fault::ByExp2) return exp_by_exp2(x);
  if (fault == Fault::Base2) return std::exp2(x);
  if (fault == Fault::SloppyExp) return coarse(std::exp(x), 21);
  return fault == Fault::CoarseExp ? coarse(std::exp(x), 13) : std::exp(x);
}

float logarithm(float x, Fault fault) {
  if (fault == Fault::ByExp2) return log_by_log2(x);
  if (fault == Fault::Base2) return std::log2(x);
  if (fault == Fault::SloppyExp) return coarse(std::log(x), 21);
  if (fault == Fault::EpsilonInSum) return std::log(x + 1e-4F);
  return fault == Fault::CoarseLog ? coarse(std::log(x), 13) : std::log(x);
}

float read_lse(float lse, Fault fault) {
  if (fault == Fault::NanTakenAsEmpty && std::isnan(lse)) return -INFINITY;
  if (lse == INFINITY && fault != Fault::PlusInfinityKept) return -INFINITY;
  if (fault == Fault::Base2IntoExp) return lse * std::numbers::log2e_v<float>;
  return fault == Fault::HalfLse ? narrow(kHFloat32, lse) : lse;
}

// One row of one shard, or of several merged.
struct Shard {
  float lse;
  Floats values;
};

class Merger {
 public:
  Merger(const Style& style, Fault fault, DType dtype) : style_(style), fault_(fault), dtype_(dtype) {}

  Shard merge_row(std::vector<Shard> shards) {
    const Floats zeros(shards.front().values.size());
    if (fault_ == Fault::AllEmptyIsNeutral &&
        std::ranges::count(shards, -INFINITY, &Shard::lse) == std::ssize(shards))
      return {-INFINITY, zeros};
    const bool is_long = shards.size() > kMostUnstaged;
    if (fault_ == Fault::TwelveShards && shards.size() > 12) shards.resize(12);
    if (fault_ == Fault::PaddedShards && shards.size() % 2 == 1 && shards.size() > 1)
      shards.push_back({0, zeros});
    if (!is_long || fault_ == Fault::NoStartingShard) return merge(shards);

    Shard state{kStartingLse, zeros};
    const std::size_t stage = fault_ == Fault::Staged || fault_ == Fault::NarrowStages ? 15 : shards.size();
    for (std::size_t begin = 0; begin < shards.size(); begin += stage) {
      if (fault_ == Fault::NarrowStages) {
        for (float& value : state.values) value = narrow(*float_format(dtype_), value);
      }
      std::vector<Shard> group = {state};
      for (std::size_t i = begin; i < std::min(begin + stage, shards.size()); ++i) group.push_back(shards[i]);
      state = merge(group);
    }
    return state;
  }

 private:
  float maximum(const std::vector<Shard>& shards) {
    if (fault_ != Fault::SharedMaximum) top_ = -INFINITY;
    if (fault_ == Fault::MaximumFromZero) top_ = 0;
    if (fault_ == Fault::MaximumFromSentinel) top_ = -65504;
    for (const Shard& shard : shards) top_ = std::max(top_, shard.lse);
    return fault_ == Fault::NoMaximum ? 0 : top_;
  }

  Shard merge(const std::vector<Shard>& shards) {
    const float top = maximum(shards);
    Floats weights;
    for (const Shard& shard : shards) weights.push_back(exponential(shard.lse - top, fault_));
    const float sum = dot({style_.order}, dtype_, Floats(weights.size(), 1), weights);
    Shard merged{top + logarithm(sum, fault_), Floats(shards.front().values.size())};
    if (fault_ == Fault::HalfMergedLse) merged.lse = coarse(merged.lse, 16);
    if (fault_ == Fault::FirstEmptyGivesNan && shards.size() > 1 &&
        std::max(shards[0].lse, shards[1].lse) == -INFINITY) {
      merged.lse = NAN;
    }
    const auto is_empty = [](const Shard& shard) { return shard.lse == -INFINITY; };
    if (fault_ == Fault::AllEmptyGivesZero && std::ranges::all_of(shards, is_empty)) return merged;

    const float least = fault_ == Fault::SmallWeightsDropped ? 1e-7F
                        : fault_ == Fault::FlushedWeights    ? 0x1p-126F
                                                             : 0;
    for (std::size_t i = 0; i < shards.size(); ++i) {
      weights[i] =
          fault_ == Fault::Divided ? weights[i] / sum : exponential(shards[i].lse - merged.lse, fault_);
      if (weights[i] < least) weights[i] = 0;
    }
    Floats column(shards.size());
    for (std::size_t d = 0; d < merged.values.size(); ++d) {
      for (std::size_t i = 0; i < shards.size(); ++i) column[i] = shards[i].values[d];
      merged.values[d] = dot(style_, dtype_, weights, column);
    }
    if (fault_ == Fault::NoMergedLse) merged.lse = top;
    return merged;
  }

  Style style_;
  Fault fault_;
  DType dtype_;
  float top_ = -INFINITY;
};

NamedTensors update(const Call& call, const Style& style, Fault fault) {
  const Tensor& first = call.input("go");
  const std::int64_t rows = first.shape()[0];
  const std::int64_t size = first.shape()[1];
  std::vector<Floats> lse;
  std::vector<Floats> go;
  for (const Tensor& tensor : call.list("lse")) lse.push_back(floats_of(tensor));
  for (const Tensor& tensor : call.list("go")) go.push_back(floats_of(tensor));

  Merger merger(style, fault, first.dtype());
  Floats output;
  Floats merged_lse;
  for (std::int64_t row = 0; row < rows; ++row) {
    std::vector<Shard> shards(go.size());
    for (std::size_t i = 0; i < go.size(); ++i) {
      shards[i] = {read_lse(lse[i][row], fault),
                   {go[i].begin() + row * size, go[i].begin() + (row + 1) * size}};
    }
    const Shard merged = merger.merge_row(std::move(shards));
    output.insert(output.end(), merged.values.begin(), merged.values.end());
    merged_lse.push_back(merged.lse);
  }
  NamedTensors outputs = {{"output", store(style, first.dtype(), first.shape(), output)}};
  if (call.integer("update_type") == 1)
    outputs.push_back({"lse_m", store({}, DType::Float32, {rows}, merged_lse)});
  return outputs;
}

}  // namespace

Specimens specimens() {
  Specimens all;
  for (const auto& [name, kind, style, cause] : styles())
    all.push_back(specimen(name, kind, update, style, Fault::None, cause));
  for (const auto& [fault, kind, name, cause, soc] : kFaults)
    all.push_back(specimen(name, kind, update, {}, fault, cause, soc));
  return all;
}

}  // namespace npuref::zoo::attention_update
