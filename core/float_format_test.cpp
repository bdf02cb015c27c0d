#include "npuref/core/float_format.h"

#include <gtest/gtest.h>

#include <cmath>

#include "npuref/core/convert.h"

namespace npuref {
namespace {

struct Narrow {
  DType dtype;
  double max;
  double smallest;
  int nan_codes;
  int infinite_codes;
};

class NarrowFloat : public testing::TestWithParam<Narrow> {
 protected:
  const FloatFormat& format = *float_format(GetParam().dtype);

  // The textbook definition, written apart from decode().
  double textbook_magnitude(std::uint32_t code) const {
    const int exponent = static_cast<int>(code >> format.mantissa_bits);
    const double fraction = std::ldexp(code % (1U << format.mantissa_bits), -format.mantissa_bits);
    return exponent == 0 ? std::ldexp(fraction, 1 - format.bias)
                         : std::ldexp(1 + fraction, exponent - format.bias);
  }

  Tensor every_code() const {
    std::vector<std::uint16_t> codes(2 * format.sign_bit());
    for (std::size_t code = 0; code < codes.size(); ++code) codes[code] = code;
    const DType dtype = GetParam().dtype;
    if (bit_width(dtype) == 16) return Tensor::of(dtype, codes);
    const std::vector<std::uint8_t> bytes(codes.begin(), codes.end());
    return bit_width(dtype) == 8 ? Tensor::of(dtype, bytes)
                                 : pack_nibbles(Tensor::of(DType::UInt8, bytes), dtype);
  }
};

TEST_P(NarrowFloat, EveryCodeDecodes) {
  int nans = 0;
  int infinities = 0;
  for (std::uint32_t code = 0; code < 2 * format.sign_bit(); ++code) {
    const double value = format.decode(code);
    nans += std::isnan(value) ? 1 : 0;
    infinities += std::isinf(value) ? 1 : 0;
    if (!std::isfinite(value)) continue;
    ASSERT_EQ(std::abs(value), textbook_magnitude(code % format.sign_bit())) << code;
    ASSERT_EQ(std::signbit(value), code >= format.sign_bit()) << code;
  }
  EXPECT_EQ(nans, GetParam().nan_codes);
  EXPECT_EQ(infinities, GetParam().infinite_codes);
  EXPECT_EQ(format.max(), GetParam().max);
  EXPECT_EQ(format.decode(1), GetParam().smallest);
}

TEST_P(NarrowFloat, EveryGapBetweenCodesRoundsRight) {
  for (std::uint32_t code = 0; code <= format.max_code; ++code) {
    const std::uint32_t next = code < format.max_code || format.has_infinity ? code + 1 : code;
    const double low = format.decode(code);
    const double tie = low + format.ulp(low) / 2;
    const std::uint32_t minus = format.sign_bit();
    ASSERT_EQ(format.encode(low), code);
    ASSERT_EQ(format.encode(-low, Rounding::Floor), minus | code);
    ASSERT_EQ(format.encode(std::nextafter(tie, 0)), code);
    ASSERT_EQ(format.encode(std::nextafter(tie, INFINITY)), next);
    ASSERT_EQ(format.encode(tie), code % 2 == 0 ? code : next);
    ASSERT_EQ(format.encode(-tie, Rounding::NearestAway), minus | next);
    ASSERT_EQ(format.encode(std::nextafter(tie, 0), Rounding::NearestAway), code);
    ASSERT_EQ(format.encode(std::nextafter(low + format.ulp(low), 0), Rounding::Floor), code);
    ASSERT_EQ(format.encode(std::nextafter(-low, -INFINITY), Rounding::Floor), minus | next);
    ASSERT_EQ(format.encode(-tie, Rounding::TowardZero), minus | code);
  }
}

TEST_P(NarrowFloat, RoundingGivesTheValueOfTheCode) {
  std::vector<double> sizes = {NAN, INFINITY, 1e300, 1e-300, 4e-324, 2 * format.max()};
  for (std::uint32_t code = 0; code <= format.max_code; ++code) {
    for (const double part : {0.0, 0.5, 1.0}) {
      const double place = format.decode(code) + part * format.ulp(format.decode(code));
      sizes.insert(sizes.end(), {std::nextafter(place, 0), place, std::nextafter(place, INFINITY)});
    }
  }
  using enum Rounding;
  for (const Rounding rounding : {NearestEven, NearestAway, Floor, TowardZero}) {
    for (const double size : sizes) {
      for (const double value : {size, -size}) {
        const double rounded = format.round(value, rounding);
        const double decoded = format.decode(format.encode(value, rounding));
        if (std::bit_cast<std::uint64_t>(rounded) != std::bit_cast<std::uint64_t>(decoded))
          FAIL() << value << " gives " << rounded << " in mode " << static_cast<int>(rounding);
      }
    }
  }
}

TEST_P(NarrowFloat, TensorsReadAndWriteEveryCode) {
  const Tensor codes = every_code();
  const std::vector<double> values = to_doubles(codes);
  const std::vector<double> again = to_doubles(from_doubles(codes.dtype(), codes.shape(), values));
  for (std::uint32_t code = 0; code < values.size(); ++code) {
    if (std::isnan(format.decode(code))) {
      ASSERT_TRUE(std::isnan(values[code]) && std::isnan(again[code])) << code;
    } else {
      ASSERT_EQ(values[code], format.decode(code));
      ASSERT_EQ(format.encode(again[code]), code);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, NarrowFloat,
                         testing::Values(Narrow{DType::BFloat16, 255 * 0x1p120, 0x1p-133, 254, 2},
                                         Narrow{DType::Float16, 65504, 0x1p-24, 2046, 2},
                                         Narrow{DType::Float8E5M2, 57344, 0x1p-16, 6, 2},
                                         Narrow{DType::Float8E4M3, 448, 0x1p-9, 2, 0},
                                         Narrow{DType::Float4E2M1, 6, 0.5, 0, 0},
                                         Narrow{DType::Float4E1M2, 1.75, 0.25, 0, 0}),
                         [](const auto& test) { return std::string(to_string(test.param.dtype)); });

TEST(E8M0, EveryCodeIsAPowerOfTwoOrNaN) {
  for (int code = 0; code < 255; ++code) {
    EXPECT_EQ(decode_e8m0(code), std::ldexp(1.0, code - 127));
    EXPECT_EQ(encode_e8m0(decode_e8m0(code)), code);
  }
  EXPECT_TRUE(std::isnan(decode_e8m0(255)));
  EXPECT_EQ(encode_e8m0(NAN), 255);
}

TEST(Float32, RoundsAsTheHardwareDoes) {
  for (const double value : {1 + 0x1p-24, 1 + 0x3p-24, 0x1p-150, 0x1.8p-149, 1e-300, 0.1, -3.4028235e38}) {
    EXPECT_EQ(kFloat32.round(value), static_cast<float>(value));
  }
  EXPECT_EQ(kFloat32.round(1e300), INFINITY);
}

}  // namespace
}  // namespace npuref
