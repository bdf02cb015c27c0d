#pragma once

#include <cstdint>

#include "npuref/core/float_format.h"
#include "npuref/kernels/read_ahead.h"
#include "npuref/kernels/tiles.h"

namespace npuref::kernels {

// How a block's largest magnitude, as float32 bits, gives its scale code.
struct MxScaleRule {
  // Rules A and C: narrow it, add `carry`, and take `emax` from the exponent.
  Rounding narrowing = Rounding::TowardZero;  // or NearestEven
  std::uint32_t kept_bits = 0xFFFFFFFF;
  std::uint32_t carry = 0;
  std::int32_t emax = 0;

  // Rules B and D: round max(it, low_bound) * reciprocal up to a power of two, or to 0 from `largest_zero`
  // down.
  bool rounds_up = false;
  float low_bound = 0;
  float reciprocal = 0;
  std::int32_t largest_zero = 0;
};

// x is [outer, length, inner], and is cut into blocks along `length`.
struct MxEncoding {
  DType x_dtype;
  DType y_dtype;
  Rounding rounding;
  MxScaleRule rule;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
  std::int64_t blocksize;  // at most `length`
  std::int64_t blocks;     // along `length`
  const void* x;
  std::uint8_t* y;
  std::uint8_t* scales;

  // Blocks are numbered in memory order, as rows of the grid below.
  std::int64_t first_element(std::int64_t block) const {
    return (block / blocks * length + block % blocks * blocksize) * inner;
  }
  // The rows of x, taken as [outer * length, inner], that some blocks cover.
  std::int64_t rows_of(Range some) const {
    return (first_element(some.end) - first_element(some.begin)) / inner;
  }
};

// Encodes a tile of the grid [outer * blocks, inner]. Tiles may run at once, even where they share a byte.
// `ahead` is the next tile.
using MxEncodeFunction = void (*)(const MxEncoding&, const Tile& tile, ReadAhead& ahead);
MxEncodeFunction choose_mx_encode();

}  // namespace npuref::kernels
