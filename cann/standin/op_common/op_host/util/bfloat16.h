#pragma once

#include "npuref_prelude.h"

namespace Ops::Base {

// The top half of a float. Arithmetic goes through float.
struct bfloat16 {
  struct from_bits_t {};
  static constexpr uint16_t NAN_VALUE = 0x7FC0;

  uint16_t value = 0;

  bfloat16() = default;
  constexpr bfloat16(uint16_t bits, from_bits_t /*tag*/) : value(bits) {}
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  bfloat16(T number) : bfloat16(round_to_bfloat16(static_cast<float>(number))) {}

  operator float() const {
    const uint32_t bits = uint32_t{value} << 16;
    float number = 0;
    std::memcpy(&number, &bits, sizeof number);
    return number;
  }
  bool IsZero() const { return static_cast<float>(*this) == 0; }

  static constexpr from_bits_t from_bits() { return {}; }
  static constexpr bfloat16 epsilon() { return {0x3C00, {}}; }
  static constexpr bfloat16 highest() { return {0x7F7F, {}}; }
  static constexpr bfloat16 lowest() { return {0xFF7F, {}}; }
  static constexpr bfloat16 min_positive_normal() { return {0x0080, {}}; }
  static bfloat16 round_to_bfloat16(float number) {
    uint32_t bits = 0;
    std::memcpy(&bits, &number, sizeof bits);
    const bool up = (bits & 0x8000) != 0 && (bits & 0x17FFF) != 0;
    return {std::isnan(number) ? NAN_VALUE : static_cast<uint16_t>((bits >> 16) + (up ? 1 : 0)), {}};
  }
};

}  // namespace Ops::Base
