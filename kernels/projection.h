#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "npuref/core/dtype.h"
#include "npuref/core/shape.h"
#include "npuref/kernels/tiles.h"

namespace npuref::kernels {

// MhcPre's narrow matrix product, (x * gamma) phi^T, and with it each token's sum of squares.
//
// Long sums are taken in chunks, which are added in order into segments, and those in order too. Both depend
// on the column count alone, so a token's result is the same however the work is shared out.
struct Projection {
  static constexpr std::int64_t kChunk = 512;
  static constexpr int kMostTileSums = 5;

  DType dtype;             // of x
  const std::uint16_t* x;  // [tokens, columns]
  const float* phi;        // [mixes, columns]
  const float* gamma;      // [columns], or null
  std::int64_t columns;
  std::int64_t mixes;
  bool hf32;                          // round both factors to HF32
  const float* packed_phi = nullptr;  // if not null, every chunk as `pack` leaves it, in order

  std::int64_t chunks() const { return ceil_div(columns, kChunk); }
  std::int64_t columns_of(std::int64_t chunk) const { return std::min(columns - chunk * kChunk, kChunk); }
  std::int64_t packed_chunk_size() const {
    return (mixes + kMostTileSums - 1) * ceil_div(columns_of(0), 16) * 16;
  }

  // Each segment ends with a sum across lanes, so there are just enough to share a lone token out.
  std::int64_t segment_chunks() const { return std::max<std::int64_t>(ceil_div(chunks(), 8), 2); }
  std::int64_t segments() const { return ceil_div(chunks(), segment_chunks()); }
};

// Called about every half microsecond with the count of x's elements just multiplied, to do some other work
// that waits on memory. Returns what to fetch for its next turn.
using SideWork = std::function<std::span<const std::byte>(std::int64_t elements)>;

struct ProjectionFunctions {
  // Copies a chunk of phi to packed_chunk_size() aligned floats, in the order in which it is used.
  void (*pack)(const Projection&, std::int64_t chunk, float* packed);

  // Adds a segment's share to `sums`, which has for each of `tokens` its squares and then its products.
  void (*project)(const Projection&, Range tokens, std::int64_t segment, float* sums, const SideWork&);
};

ProjectionFunctions choose_projection();

}  // namespace npuref::kernels
