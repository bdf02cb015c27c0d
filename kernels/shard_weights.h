#pragma once

#include <cstdint>
#include <span>

#include "npuref/kernels/tiles.h"

namespace npuref::kernels {

// Rows are worked on in groups of this many, so outputs need room for a whole number of groups.
inline constexpr std::int64_t kShardWeightGroup = 16;

// AttentionUpdate's merged log-sum-exp and weights for `rows` of the shards' `lse`. For the r-th of those
// rows they go to merged[r] and weights[shard * stride + r].
using ShardWeightsFunction = void (*)(std::span<const float* const> lse, Range rows, float* merged,
                                      float* weights, std::int64_t stride);
ShardWeightsFunction choose_shard_weights();

}  // namespace npuref::kernels
