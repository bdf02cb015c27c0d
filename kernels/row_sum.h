#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "npuref/core/float_format.h"
#include "npuref/kernels/read_ahead.h"
#include "npuref/kernels/tiles.h"

namespace npuref::kernels {

// output[r, c] = round(sum over k of weight(r, k) * term k's element [r, c])
//
// In float32, from +0 in the order of k, with each product rounded, so every target gives the same bits.
struct RowSum {
  DType dtype;  // of the terms, and of the output too, except that FP8 and FP4 give bfloat16
  Rounding rounding = Rounding::NearestEven;  // or NearestAway

  std::span<const std::byte* const> terms;
  std::int64_t offset = 0;  // row r of term k starts at terms[k] + offset + r * row_bytes
  std::int64_t row_bytes;
  std::int64_t readable_bytes;  // from each of `terms`; a row's last vector reads on where it may

  // weight(r, k) is element r * weight_row_stride + k * weight_term_stride. FP8 and FP4 have `scales` in
  // place of `weights`: there, that element starts a row of E8M0 codes, one for every 32 columns.
  // If weight_row_stride is 1, kWeightPadding floats past the last weight must be readable.
  static constexpr std::int64_t kWeightPadding = 16;
  const float* weights = nullptr;
  const std::uint8_t* scales = nullptr;
  std::int64_t weight_row_stride;
  std::int64_t weight_term_stride;

  std::byte* output;
  std::int64_t width;
  bool streams = false;  // the call exceeds_cache; the thread must end with FlushStream
};

// Computes a tile of for_each_tile's, and advances `ahead` by the bytes of terms that it reads, or by twice
// that where there are `scales` to fetch as well.
using RowSumFunction = void (*)(const RowSum&, const Tile&, Prefetcher& ahead);
RowSumFunction choose_row_sum();

// `count` terms that lie `stride` bytes apart.
inline std::vector<const std::byte*> spaced_terms(const std::byte* first, std::int64_t count,
                                                  std::int64_t stride) {
  std::vector<const std::byte*> terms(count);
  for (std::int64_t k = 0; k < count; ++k) terms[k] = first + k * stride;
  return terms;
}

}  // namespace npuref::kernels
