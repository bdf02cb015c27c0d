#include "npuref/kernels/shard_weights.h"

#include <algorithm>

#include "npuref/kernels/dispatch.h"
#include "npuref/kernels/read_ahead.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/shard_weights.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/exp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// Above this many shards the device merges into a running state, which acts as one more shard.
constexpr std::size_t kMaxShardsAtOnce = 16;
constexpr float kRunningStateLse = -1e38F;
constexpr std::int64_t kBatchRows = 256;

HWY_INLINE F32 load_lse(const float* from, std::int64_t count) {
  const F32 lse = load_first(from, count);
  return hn::IfThenElse(hn::Eq(lse, hn::Inf(kF32)), hn::Neg(hn::Inf(kF32)), lse);
}

// Each pass runs over all the rows, as one vector's long chain of operations would leave most units idle.
template <class Body>
HWY_INLINE void for_each_vector(Range rows, const Body& body) {
  for (std::int64_t row = 0; row < rows.size(); row += kLanes) body(row);
}

// Meanwhile fetches the lse that lie `lead` rows on.
void weigh_batch(std::span<const float* const> lse, Range rows, std::int64_t lead, float* merged,
                 float* weights, std::int64_t stride) {
  const bool has_running_state = lse.size() > kMaxShardsAtOnce;
  const F32 start = has_running_state ? hn::Set(kF32, kRunningStateLse) : hn::Neg(hn::Inf(kF32));
  HWY_ALIGN float maxima[kBatchRows];
  HWY_ALIGN float sums[kBatchRows];
  for_each_vector(rows, [&](std::int64_t row) NPUREF_INLINE_LAMBDA {
    F32 largest = start;
    for (std::size_t shard = 0; shard < lse.size(); ++shard) {
      const F32 value = load_lse(lse[shard] + rows.begin + row, rows.size() - row);
      hn::StoreU(value, kF32, weights + shard * stride + row);
      largest = hn::Max(largest, value);
    }
    hn::Store(largest, kF32, maxima + row);
    hn::Store(has_running_state ? exp_of(start - largest) : hn::Zero(kF32), kF32, sums + row);
  });
  for (std::size_t shard = 0; shard < lse.size(); ++shard) {
    for_each_vector(rows, [&](std::int64_t row) NPUREF_INLINE_LAMBDA {
      prefetch(address_of(lse[shard] + rows.begin + row) + 4 * lead);
      float* const weight = weights + shard * stride + row;
      const F32 share = exp_of(hn::LoadU(kF32, weight) - hn::Load(kF32, maxima + row));
      hn::StoreU(share, kF32, weight);
      hn::Store(hn::Load(kF32, sums + row) + share, kF32, sums + row);
    });
  }
  for_each_vector(rows, [&](std::int64_t row) NPUREF_INLINE_LAMBDA {
    const F32 sum = hn::Load(kF32, sums + row);
    hn::StoreU(hn::IfThenElse(hn::IsNaN(sum), sum, hn::Load(kF32, maxima + row) + hn::Log(kF32, sum)), kF32,
               merged + row);
  });
  for_each_vector(rows, [&](std::int64_t row) NPUREF_INLINE_LAMBDA {
    // Not 1 / sum: the weights are defined by the total as rounded.
    const F32 factor = exp_of(hn::Load(kF32, maxima + row) - hn::LoadU(kF32, merged + row));
    for (std::size_t shard = 0; shard < lse.size(); ++shard) {
      float* const weight = weights + shard * stride + row;
      hn::StoreU(hn::LoadU(kF32, weight) * factor, kF32, weight);
    }
  });
}

void shard_weights(std::span<const float* const> lse, Range rows, float* merged, float* weights,
                   std::int64_t stride) {
  for (std::int64_t done = 0; done < rows.size(); done += kBatchRows) {
    const Range batch{rows.begin + done, std::min(rows.begin + done + kBatchRows, rows.end)};
    weigh_batch(lse, batch, rows.size(), merged + done, weights + done, stride);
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
