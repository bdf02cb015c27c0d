#pragma once

#include "npuref_prelude.h"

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

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> CeilAlign(T x, T alignment) {
  T aligned = 0;
  return __builtin_mul_overflow(CeilDiv(x, alignment), alignment, &aligned) ? std::numeric_limits<T>::max()
                                                                            : aligned;
}

}  // namespace Ops::Base
