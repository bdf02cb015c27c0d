#include "npuref/reference/error_bounds.h"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace npuref::reference {
namespace {

constexpr double kFloat32Max = kFloat32.max();

// Half an ulp of the largest partial sum that any order can reach: that of all terms of one sign.
double addition_error(double sum, double magnitude, std::int64_t terms) {
  const double largest = (magnitude + std::abs(sum)) / 2 * (1 + 2 * kRoundoff * terms);
  return largest > kFloat32Max ? kUnspecified : kFloat32.ulp(largest) / 2;
}

// A result that inherits `error` from its operands and is then off by `roundings` roundings of its own.
Bounded rounded(double value, double error, double roundings = 1) {
  if (!std::isfinite(value) || (value == 0 && error == 0)) return {value, 0};
  error += roundings * kRoundoff * (std::abs(value) + error) + kUnderflow;
  return {value, std::abs(value) + error > kFloat32Max ? kUnspecified : error};
}

bool is_unspecified(Bounded x) { return x.error == kUnspecified; }
bool has_uncertain_sign(Bounded x) { return x.error > 0 && std::abs(x.value) <= x.error; }

}  // namespace

double sum_error(double sum, double magnitude, std::int64_t terms) {
  if (std::isnan(sum) || magnitude == 0) return 0;
  // Finite terms that overflow may meet an infinity of the other sign.
  if (std::isinf(sum)) return magnitude > kFloat32Max ? kUnspecified : 0;
  const bool overflows_in_any_order = std::abs(sum) == magnitude && magnitude > 2 * kFloat32Max;
  if (overflows_in_any_order) return 0;
  const double each = addition_error(sum, magnitude, terms);
  return each == kUnspecified ? each : (terms - 1) * each + 2 * terms * kUnderflow;
}

bool sums_exactly(std::span<const double> terms) {
  double magnitude = 0;
  for (const double term : terms) magnitude += std::abs(term);
  const double step = std::max(kFloat32.ulp(magnitude), kFloat32.min_normal());
  return magnitude <= kFloat32Max &&
         std::ranges::all_of(terms, [&](double term) { return std::trunc(term / step) == term / step; });
}

double repeats(std::span<const double> values) {
  const int bits = std::bit_width(values.size()) + 2;
  std::vector<std::uint32_t> seen(std::size_t{1} << bits);
  double pairs = 0;
  double count = 0;
  for (const double value : values) {
    if (value == 0) continue;
    // Two magnitudes in one bucket only make the bound a little wider.
    pairs +=
        seen[(std::bit_cast<std::uint64_t>(std::abs(value)) >> 29) * 0x9E3779B97F4A7C15 >> (64 - bits)]++;
    ++count;
  }
  return count == 0 ? 1 : 1 + 2 * pairs / count;
}

double long_sum_error(std::span<const double> values, double repeats) {
  const Eigen::Map<const Eigen::ArrayXd> terms(values.data(), std::ssize(values));
  const double sum = terms.sum();
  if (!std::isfinite(sum)) return sum_error(sum, terms.isFinite().select(terms.abs(), 0).sum(), terms.size());
  const double magnitude = terms.abs().sum();
  const std::int64_t count = (terms != 0).count();
  const double worst = sum_error(sum, magnitude, count);
  const double each = addition_error(sum, magnitude, count);
  // Seven standard deviations of `count` errors that are each uniform within +-each.
  const double random = 7 * std::sqrt(count * repeats / 3) * each + 2 * count * kUnderflow;
  if (random >= worst) return worst;

  // Adding and removing this rounds a term as adding it to the largest partial sum would.
  const double shifter = 0x1.8p53 * each;
  const double signed_bias = (terms - ((terms + shifter) - shifter)).sum();
  const double unsigned_bias = (terms.abs() - ((terms.abs() + shifter) - shifter)).sum();
  return std::min(worst, random + 2 * std::max(std::abs(signed_bias), std::abs(unsigned_bias)));
}

Bounded operator+(Bounded a, Bounded b) {
  if (is_unspecified(a) || is_unspecified(b)) return {a.value + b.value, kUnspecified};
  return rounded(a.value + b.value, a.error + b.error);
}

Bounded operator*(Bounded a, Bounded b) {
  const double product = a.value * b.value;
  const bool infinite = std::isinf(a.value) || std::isinf(b.value);
  if (is_unspecified(a) || is_unspecified(b) ||
      (infinite && (has_uncertain_sign(a) || has_uncertain_sign(b)))) {
    return {product, kUnspecified};
  }
  return rounded(product, std::abs(a.value) * b.error + std::abs(b.value) * a.error + a.error * b.error);
}

Bounded operator/(Bounded a, Bounded b) {
  const double quotient = a.value / b.value;
  // A device may multiply by the reciprocal, which must then neither overflow nor be flushed.
  const bool extreme = std::isnormal(b.value) && std::abs(std::log2(std::abs(b.value))) > 126;
  if (is_unspecified(a) || is_unspecified(b) || has_uncertain_sign(b) || extreme ||
      (b.value == 0 && has_uncertain_sign(a))) {
    return {quotient, kUnspecified};
  }
  return rounded(quotient, (a.error + std::abs(quotient) * b.error) / (std::abs(b.value) - b.error), 5);
}

Bounded max(Bounded a, Bounded b) {
  if (std::isnan(b.value) || b.value > a.value) std::swap(a, b);
  const double reach = b.value + b.error - a.value;  // of the smaller one, past the larger
  return {a.value,
          is_unspecified(b) || reach > a.error ? std::max(a.error, std::fmin(reach, b.error)) : a.error};
}

Bounded sqrt(Bounded x) {
  const double value = std::sqrt(x.value);
  if (is_unspecified(x)) return {value, kUnspecified};
  const double below = value - std::sqrt(std::max(x.value - x.error, 0.0));
  return rounded(value, std::max(below, std::sqrt(x.value + x.error) - value), 4);
}

Bounded exp(Bounded x) {
  const double value = std::exp(x.value);
  if (is_unspecified(x) || !std::isfinite(x.value)) return {value, x.error};
  // An exp that is built on exp2 rounds its scaled argument, and is then good to 4 ulp.
  const double most = std::exp(x.value + x.error + 3 * kRoundoff * std::abs(x.value));
  return most > kFloat32Max ? unspecified(value) : rounded(value, most - value, 8);
}

Bounded log(Bounded x) {
  const double value = std::log(x.value);
  if (is_unspecified(x) || has_uncertain_sign(x)) return {value, kUnspecified};
  // Near 1, a hardware logarithm has an absolute error.
  return rounded(value, 8 * kRoundoff - std::log1p(-x.error / x.value), 8);
}

Bounded rounded_to(const FloatFormat& format, Bounded x, Rounding rounding) {
  const double value = format.round(x.value, rounding);
  const double low = format.round(x.value - x.error, rounding);
  const double high = format.round(x.value + x.error, rounding);
  if (is_unspecified(x) || std::isnan(value)) return {value, x.error};
  return {value, low == high ? 0 : std::fmax(value - low, high - value)};
}

Bounded inverse_sqrt(Bounded x) {
  const double value = 1 / std::sqrt(x.value);
  if (is_unspecified(x) || has_uncertain_sign(x)) return {value, kUnspecified};
  // Hardware square roots and reciprocals are good to 2 ulp, which is 4 roundings, each.
  return rounded(value, 1 / std::sqrt(x.value - x.error) - value, 8);
}

Bounded sigmoid(Bounded x) {
  const auto at = [](double t) { return 1 / (1 + std::exp(-t)); };
  const double value = at(x.value);
  if (is_unspecified(x) || std::isnan(value)) return {value, x.error};
  // An exp that is built on exp2 rounds its scaled argument, and is then good to 4 ulp.
  const double shift = x.error + (std::isinf(x.value) ? 0 : (3 * std::abs(x.value) + 8) * kRoundoff);
  const double inherited = std::max(at(x.value + shift) - value, value - at(x.value - shift));
  // The form (1 + tanh(x/2)) / 2 has an absolute error near 0.
  return rounded(value, inherited + 2 * kRoundoff, 6);
}

}  // namespace npuref::reference
