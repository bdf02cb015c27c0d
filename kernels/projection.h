#pragma once

#include <algorithm>
#include <cstdint>

#include "npuref/core/dtype.h"
#include "npuref/kernels/read_ahead.h"
#include "npuref/kernels/tiles.h"

namespace npuref::kernels {

// Long sums are taken in chunks of this many columns, which are then added in order. A token's result is thus
// the same however the work is shared out, and whatever tokens are beside it.
inline constexpr std::int64_t kProjectionChunk = 1024;

// MhcPre's narrow matrix product, (x * gamma) phi^T, and with it each token's sum of squares.
struct Projection {
  DType dtype;             // of x
  const std::uint16_t* x;  // [tokens, columns]
  const float* phi;        // [mixes, columns]
  const float* gamma;      // [columns], or null
  std::int64_t columns;
  std::int64_t mixes;
  bool hf32;  // round both factors to HF32

  std::int64_t columns_of(std::int64_t chunk) const {
    return std::clamp<std::int64_t>(columns - chunk * kProjectionChunk, 0, kProjectionChunk);
  }
};

// Adds one chunk's share to `sums`, which has for each of `tokens` its squares and then its `mixes` products.
// Meanwhile fetches `ahead`, at an even pace.
using ProjectionFunction = void (*)(const Projection&, Range tokens, std::int64_t chunk, float* sums,
                                    ReadAhead& ahead);
ProjectionFunction choose_projection();

}  // namespace npuref::kernels
