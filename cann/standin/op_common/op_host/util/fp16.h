#pragma once

#include "npuref_prelude.h"

namespace Ops::Base {

// IEEE binary16. Arithmetic goes through float.
struct fp16_t {
  uint16_t val = 0;

  fp16_t() = default;
  fp16_t(uint16_t bits) : val(bits) {}
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  fp16_t(T value) : val(encode(static_cast<double>(value))) {}

  operator float() const { return toFloat(); }
  float toFloat() const;
  double toDouble() const { return toFloat(); }
  int32_t toInt32() const { return static_cast<int32_t>(std::nearbyint(toFloat())); }

 private:
  static uint16_t encode(double value);
};

}  // namespace Ops::Base
