#include "npuref/cases/data.h"

#include <cmath>

#include "npuref/core/convert.h"

namespace npuref::cases {
namespace {

double either_sign(Random& random, double magnitude) { return random.below(2) == 0 ? magnitude : -magnitude; }

double within_binades(Random& random, int low, int high) {
  const double significand = 1 + random.unit() * 0.99;
  return either_sign(random,
                     significand * power_of_two(low + static_cast<int>(random.below(high - low + 1))));
}

double special_value(Random& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kSpecials = {std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity, 0.0,
                                    -0.0};
  return kSpecials[random.below(kSpecials.size())];
}

}  // namespace

ExponentRange full_range(DType dtype) {
  const FloatFormat& format = *float_format(dtype);
  return {std::ilogb(format.decode(1)), std::ilogb(format.max())};
}

double bell(Random& random) {
  const std::uint64_t bits = random.next();
  const auto part = [bits](int index) {
    return static_cast<double>(bits >> 21 * index & 0x1FFFFF) * 0x1p-20;
  };
  // Three uniform parts reach only three deviations; the rare factor gives the outliers of real activations.
  return (part(0) + part(1) + part(2) - 3) * (bits % 61 == 0 ? 3.1 : 0.93);
}

Pattern pattern_of_part(Pattern whole, Random& random) {
  if (whole <= Pattern::Normal || random.below(2) == 0) return whole;
  constexpr auto kFirstHard = static_cast<std::uint32_t>(Pattern::Cancelling);
  return static_cast<Pattern>(kFirstHard + random.below(kPatternNames.size() - kFirstHard));
}

double draw_value(Pattern pattern, Random& random, ExponentRange range) {
  switch (pattern) {
    case Pattern::Ones: return 1;
    case Pattern::Integers:
    case Pattern::Ties: return static_cast<int>(random.below(7)) - 3;
    case Pattern::Positive: return 0.5 + random.unit();
    case Pattern::Sparse: return random.below(16) == 0 ? bell(random) : 0;
    case Pattern::Wide: return within_binades(random, std::max(range.low, -12), std::min(range.high, 6));
    case Pattern::Huge: return within_binades(random, std::max(range.low, range.high - 3), range.high);
    case Pattern::Tiny: return within_binades(random, range.low, std::min(range.low + 12, range.high));
    case Pattern::Special: return random.below(48) == 0 ? special_value(random) : bell(random);
    case Pattern::Codes:
      return random.below(256) == 0 ? special_value(random) : within_binades(random, range.low, range.high);
    default: return bell(random);
  }
}

Tensor generate(const Tensor& placeholder, const std::function<double(std::int64_t)>& value_at) {
  Tensor tensor = Tensor::zeros(placeholder.dtype(), placeholder.shape());
  const std::int64_t size = tensor.size();
  std::array<double, 512> values;
  for (std::int64_t begin = 0; begin < size; begin += std::ssize(values)) {
    const std::span chunk(values.data(), std::min(std::ssize(values), size - begin));
    for (std::int64_t i = 0; i < std::ssize(chunk); ++i) chunk[i] = value_at(begin + i);
    write_values(tensor, begin, chunk);
  }
  return tensor;
}

Tensor generate(const Tensor& placeholder, Pattern pattern, Random& random, ExponentRange range) {
  if (pattern != Pattern::Ties) {
    return generate(placeholder, [&](std::int64_t) { return draw_value(pattern, random, range); });
  }
  // Whole numbers that fill the mantissa: small sums of them need one bit more than there is.
  const std::uint32_t least = 1U << float_format(placeholder.dtype())->mantissa_bits;
  return generate(placeholder,
                  [&](std::int64_t) { return either_sign(random, least + random.below(least)); });
}

}  // namespace npuref::cases
