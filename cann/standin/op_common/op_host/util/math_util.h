#pragma once

#include "npuref_prelude.h"
#include "op_common/op_host/util/opbase_export.h"

namespace Ops::Base {

// A divisor of 0 leaves x as it is.
template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> FloorDiv(T x, T y) {
  return y == 0 ? x : x / y;
}

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> CeilDiv(T x, T y) {
  if (y == 0) return x;
  const bool truncated_down = x % y != 0 && (x > 0) == (y > 0);
  return x / y + (truncated_down ? 1 : 0);
}

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> FloorAlign(T x, T alignment) {
  return alignment == 0 ? 0 : x / alignment * alignment;
}

// The test for overflow does not allow for a negative alignment, which therefore nearly always saturates.
template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> CeilAlign(T x, T alignment) {
  constexpr T kGreatest = std::numeric_limits<T>::max();
  if (alignment == 0) return 0;
  const T count = CeilDiv(x, alignment);
  return count <= kGreatest / alignment ? count * alignment : kGreatest;
}

// An infinity equals any number of its sign.
template <typename T>
std::enable_if_t<std::is_floating_point_v<T>, bool> IsFloatEqual(T a, T b) {
  if (std::isfinite(a) && std::isfinite(b)) return std::abs(a - b) <= std::numeric_limits<T>::epsilon();
  return !std::isunordered(a, b) && std::signbit(a) == std::signbit(b);
}

// The greatest power of two up to n, and 1 for 0.
inline uint64_t LastPow2(uint64_t n) { return uint64_t{1} << (63 - __builtin_clzll(n | 1)); }

// For tiling, which is never run.
struct SplitResult {
  int32_t splitCount = 0;
  int64_t splitFactor = 0;
  int64_t splitTailFactor = 0;
};
bool SplitIntoEqualByParts(int64_t length, int32_t parts, SplitResult& result);
bool SplitIntoEqualByFactor(int64_t length, int32_t factor, SplitResult& result);
uint32_t MurmurHash(const void* data, uint32_t bytes, uint32_t seed = 271828);

}  // namespace Ops::Base
