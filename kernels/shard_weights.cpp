#include "npuref/kernels/shard_weights.h"

#include <algorithm>

#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/shard_weights.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "npuref/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// Above this many shards the device merges into a running state, which acts as one more shard.
constexpr std::size_t kMaxShardsAtOnce = 16;
constexpr float kRunningStateLse = -1e38F;

// For x <= 0. Highway's Exp turns NaN into 0, and is undefined far below float32's range.
HWY_INLINE F32 exp_of(F32 x) {
  const F32 lowest = hn::Set(kF32, -128);
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(kF32, hn::IfThenElse(hn::Gt(x, lowest), x, lowest)));
}

HWY_INLINE F32 load_lse(const float* from, std::int64_t count) {
  const F32 lse = load_first(from, count);
  return hn::IfThenElse(hn::Eq(lse, hn::Inf(kF32)), hn::Neg(hn::Inf(kF32)), lse);
}

void shard_weights(std::span<const float* const> lse, Range rows, float* merged, float* weights,
                   std::int64_t stride) {
  const bool has_running_state = lse.size() > kMaxShardsAtOnce;
  const F32 start = has_running_state ? hn::Set(kF32, kRunningStateLse) : hn::Neg(hn::Inf(kF32));
  for (std::int64_t row = 0; row < rows.size(); row += kLanes) {
    float* const first = weights + row;
    F32 largest = start;
    for (std::size_t shard = 0; shard < lse.size(); ++shard) {
      __builtin_prefetch(lse[shard] + rows.end + row);  // for the next tile
      const F32 value = load_lse(lse[shard] + rows.begin + row, rows.size() - row);
      hn::StoreU(value, kF32, first + shard * stride);
      largest = hn::Max(largest, value);
    }
    F32 sum = has_running_state ? exp_of(start - largest) : hn::Zero(kF32);
    for (std::size_t shard = 0; shard < lse.size(); ++shard) {
      const F32 share = exp_of(hn::LoadU(kF32, first + shard * stride) - largest);
      hn::StoreU(share, kF32, first + shard * stride);
      sum = sum + share;
    }
    const F32 total = hn::IfThenElse(hn::IsNaN(sum), sum, largest + hn::Log(kF32, sum));
    hn::StoreU(total, kF32, merged + row);
    // Not 1 / sum: the weights are defined by the total as rounded.
    const F32 factor = exp_of(largest - total);
    for (std::size_t shard = 0; shard < lse.size(); ++shard) {
      float* const weight = first + shard * stride;
      hn::StoreU(hn::LoadU(kF32, weight) * factor, kF32, weight);
    }
  }
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

ShardWeightsFunction choose_shard_weights() { return NPUREF_CHOOSE(shard_weights); }

}  // namespace npuref::kernels
#endif
