#pragma once

#include "npuref_prelude.h"

namespace Ops::Base {

// Binary16 without infinity or NaN: what is too large saturates, and the top exponent reads as any other.
// Arithmetic goes through float.
struct fp16_t {
  uint16_t val = 0;

  fp16_t() = default;
  fp16_t(uint16_t bits) : val(bits) {}
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  fp16_t(T value) : val(encode(static_cast<double>(value))) {}

  operator float() const { return toFloat(); }
  float toFloat() const;
  double toDouble() const { return toFloat(); }
  int IsInf() const { return (val & 0x7FFF) != 0x7C00 ? 0 : val == 0x7C00 ? 1 : -1; }
  int8_t toInt8() const { return rounded<int8_t>(); }
  uint8_t toUInt8() const { return rounded<uint8_t>(); }
  int16_t toInt16() const { return rounded<int16_t>(); }
  uint16_t toUInt16() const { return rounded<uint16_t>(); }
  int32_t toInt32() const { return rounded<int32_t>(); }
  uint32_t toUInt32() const { return rounded<uint32_t>(); }
  fp16_t operator+=(fp16_t other) { return *this = toFloat() + other.toFloat(); }
  fp16_t operator-=(fp16_t other) { return *this = toFloat() - other.toFloat(); }
  fp16_t operator*=(fp16_t other) { return *this = toFloat() * other.toFloat(); }
  fp16_t operator/=(fp16_t other) { return *this = toFloat() / other.toFloat(); }

 private:
  static uint16_t encode(double value);

  template <typename T>
  T rounded() const {
    const bool top = (val & 0x7C00) == 0x7C00;
    if (top && std::is_unsigned_v<T> && sizeof(T) < 4)
      return std::numeric_limits<T>::max();  // Even if negative.
    const double number = top ? std::copysign(INFINITY, toDouble()) : std::nearbyint(toDouble());
    return static_cast<T>(
        std::clamp<double>(number, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  }
};

using tagFp16 = fp16_t;

}  // namespace Ops::Base
