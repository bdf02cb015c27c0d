#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "npuref/core/dtype.h"

namespace npuref {

enum class Rounding { NearestEven, NearestAway, Floor, TowardZero };

// 2^exponent, for a normal double.
constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

// A sign-magnitude float of at most 32 bits, with subnormals. E8M0 has neither and stands apart, below.
struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  std::uint32_t max_code;  // the largest finite magnitude
  bool has_infinity;       // at max_code + 1; any other code above max_code is NaN
  double max_value = decode(max_code);

  constexpr std::uint32_t sign_bit() const { return 1U << (exponent_bits + mantissa_bits); }
  constexpr bool has_nan() const { return max_code < sign_bit() - 1; }
  constexpr double max() const { return max_value; }
  constexpr double min_normal() const { return power_of_two(1 - bias); }

  // The spacing of this format's values around `value`.
  constexpr double ulp(double value) const {
    const auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7FFULL << 52);
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(std::max(binade, min_normal())) -
                                 (static_cast<std::uint64_t>(mantissa_bits) << 52));
  }

  constexpr double decode(std::uint32_t code) const {
    const std::uint32_t magnitude = code & (sign_bit() - 1);
    const int exponent = std::max(static_cast<int>(magnitude >> mantissa_bits), 1);
    double value =
        (magnitude - ((exponent - 1) << mantissa_bits)) * power_of_two(exponent - bias - mantissa_bits);
    if (magnitude > max_code) {
      value = has_infinity && magnitude == max_code + 1 ? std::numeric_limits<double>::infinity()
                                                        : std::numeric_limits<double>::quiet_NaN();
    }
    return (code & sign_bit()) != 0 ? -value : value;
  }

  // Rounds once. Overflow gives infinity where there is one, else saturates; NaN gives 0 where there is none.
  constexpr std::uint32_t encode(double value, Rounding rounding = Rounding::NearestEven) const {
    constexpr std::uint64_t kImplicitBit = 1ULL << 52;
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const std::uint64_t negative = bits >> 63;
    const auto field = static_cast<std::int64_t>(bits >> 52 & 0x7FF);
    const std::uint64_t fraction = bits & (kImplicitBit - 1);
    // All in 64 bits and free of branches, so that loops over it vectorise.
    const std::int64_t exponent = field - 1023 + bias;
    const std::int64_t dropped =
        std::clamp<std::int64_t>(53 - mantissa_bits - exponent, 52 - mantissa_bits, 62);
    const std::uint64_t significand = fraction | (field != 0 ? kImplicitBit : 0);
    const std::uint64_t whole = significand >> dropped;
    const std::uint64_t rest = significand << (64 - dropped);
    constexpr std::uint64_t kHalf = 1ULL << 63;
    std::uint64_t up = 0;
    if (rounding == Rounding::NearestEven) up = (rest | (whole & 1)) > kHalf ? 1 : 0;
    if (rounding == Rounding::NearestAway) up = rest >> 63;
    if (rounding == Rounding::Floor) up = rest != 0 ? negative : 0;
    const std::uint64_t magnitude = (std::max<std::int64_t>(exponent - 1, 0) << mantissa_bits) + whole + up;
    const std::uint64_t top = max_code + (has_infinity ? 1 : 0);
    const std::uint64_t code = negative * sign_bit() | std::min(magnitude, top);
    const bool is_nan = bits << 1 > 0x7FFULL << 53;
    return static_cast<std::uint32_t>(is_nan ? (has_nan() ? sign_bit() - 1 : 0) : code);
  }

  // The value that encode() stands for, in a few operations. The thread must round to nearest
  // (StandardFloats).
  double round(double value, Rounding rounding = Rounding::NearestEven) const {
    const double size = std::min(std::abs(value), 0x1p200);
    const double step = ulp(size);
    const double nearest = (size + step * 0x1p52) - step * 0x1p52;
    const double below = nearest > size ? nearest - step : nearest;
    const double above = nearest < size ? nearest + step : nearest;
    double result = rounding == Rounding::NearestEven ? nearest : below;
    if (rounding == Rounding::NearestAway) result = size - below < step / 2 ? below : above;
    if (rounding == Rounding::Floor) result = value < 0 ? above : below;
    const double overflow = has_infinity ? std::numeric_limits<double>::infinity() : max();
    const double for_nan = has_nan() ? std::numeric_limits<double>::quiet_NaN() : 0;
    return std::isnan(value) ? for_nan : std::copysign(result > max() ? overflow : result, value);
  }
};

inline constexpr FloatFormat kFloat32{8, 23, 127, 0x7F7FFFFF, true};
inline constexpr FloatFormat kHFloat32{8, 10, 127, 0x3FBFF, true};  // the matrix unit's reduced precision
inline constexpr FloatFormat kBFloat16{8, 7, 127, 0x7F7F, true};
inline constexpr FloatFormat kFloat16{5, 10, 15, 0x7BFF, true};
inline constexpr FloatFormat kE5M2{5, 2, 15, 0x7B, true};
inline constexpr FloatFormat kE4M3{4, 3, 7, 0x7E, false};
inline constexpr FloatFormat kE2M1{2, 1, 1, 0x7, false};
inline constexpr FloatFormat kE1M2{1, 2, 1, 0x7, false};

// Null for integers, float64 and E8M0.
constexpr const FloatFormat* float_format(DType dtype) {
  switch (dtype) {
    case DType::Float32: return &kFloat32;
    case DType::BFloat16: return &kBFloat16;
    case DType::Float16: return &kFloat16;
    case DType::Float8E5M2: return &kE5M2;
    case DType::Float8E4M3: return &kE4M3;
    case DType::Float4E2M1: return &kE2M1;
    case DType::Float4E1M2: return &kE1M2;
    default: return nullptr;
  }
}

inline constexpr std::uint8_t kE8M0NaN = 255;

constexpr double decode_e8m0(std::uint8_t code) {
  return code == kE8M0NaN ? std::numeric_limits<double>::quiet_NaN() : power_of_two(code - 127);
}

// The largest power of two not above |value|, kept within range.
constexpr std::uint8_t encode_e8m0(double value) {
  const int field = static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7FF);
  return field == 0x7FF ? kE8M0NaN : static_cast<std::uint8_t>(std::clamp(field - 1023 + 127, 0, 254));
}

}  // namespace npuref
