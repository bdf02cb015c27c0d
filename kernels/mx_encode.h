#pragma once

#include <cmath>
#include <cstdint>
#include <string>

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

// Rule A for scale_alg 0, and rule B for 1.
inline MxScaleRule plain_scale_rule(DType y_dtype, std::int64_t algorithm, float low_bound = 0) {
  const double format_max = float_format(y_dtype)->max();
  if (algorithm == 0) return {.emax = std::ilogb(format_max)};
  return {.rounds_up = true,
          .low_bound = low_bound,
          .reciprocal = static_cast<float>(1 / format_max),
          .largest_zero = 0x400000};
}

inline Rounding rounding_of(const std::string& mode) {
  return mode == "rint" ? Rounding::NearestEven : mode == "round" ? Rounding::NearestAway : Rounding::Floor;
}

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
  bool streams = false;  // the call exceeds_cache
  // Where blocks are runs of memory, one stream is read, and fetching this many bytes further on serves as
  // well as a ReadAhead.
  std::uintptr_t lead = 16 << 10;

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
