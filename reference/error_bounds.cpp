#include "npuref/reference/error_bounds.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "npuref/core/tensor.h"
#include "npuref/core/vectorise.h"

namespace npuref::reference {
namespace {

constexpr double kFloat32Max = kFloat32.max();

constexpr std::size_t kSumLanes = 8;
using Lanes = std::array<double, kSumLanes>;

// Calls add(lane, i) for each i below `count`. Sums that are kept by lane are vectorised, and come out the
// same on every CPU.
template <class Add>
void by_lanes(std::size_t count, const Add& add) {
  std::size_t first = 0;
  for (; first + kSumLanes <= count; first += kSumLanes) {
#pragma omp simd
    for (std::size_t lane = 0; lane < kSumLanes; ++lane) add(lane, first + lane);
  }
  for (; first < count; ++first) add(first % kSumLanes, first);
}

double total(const Lanes& lanes) { return std::accumulate(lanes.begin(), lanes.end(), 0.0); }

template <class Term>
LongSum long_sum(std::size_t size, const Term& term, double repeats) {
  Lanes sums{};
  Lanes sizes{};
  Lanes nonzero{};
  by_lanes(size, [&](std::size_t lane, std::size_t i) {
    sums[lane] += term(i);
    sizes[lane] += std::abs(term(i));
    nonzero[lane] += term(i) != 0 ? 1.0 : 0.0;
  });
  const double sum = total(sums);
  if (!std::isfinite(sum)) {
    double finite = 0;
    for (std::size_t i = 0; i < size; ++i) finite += finite_size(term(i));
    return {sum, finite, sum_error(sum, finite, size)};
  }
  const double magnitude = total(sizes);
  const double count = total(nonzero);
  const double worst = sum_error(sum, magnitude, count);
  const double each = addition_error(sum, magnitude, count);
  // Seven standard deviations of `count` errors that are each uniform within +-each.
  const double random = 7 * std::sqrt(count * repeats / 3) * each + 2 * count * kUnderflow;
  if (random >= worst) return {sum, magnitude, worst};

  // Adding and removing this rounds a term as adding it to the largest partial sum would.
  const double shifter = 0x1.8p53 * each;
  Lanes signed_bias{};
  Lanes unsigned_bias{};
  by_lanes(size, [&](std::size_t lane, std::size_t i) {
    const double lost = term(i) - ((term(i) + shifter) - shifter);
    signed_bias[lane] += lost;
    unsigned_bias[lane] += lost * std::copysign(1.0, term(i));
  });
  const double bias = std::max(std::abs(total(signed_bias)), std::abs(total(unsigned_bias)));
  return {sum, magnitude, std::min(worst, random + 2 * bias)};
}

// A result that inherits `error` from its operands and is then off by `roundings` roundings of its own.
Bounded rounded(double value, double error, double roundings = 1) {
  const bool is_exact = std::isnan(value) | std::isinf(value) | ((value == 0) & (error == 0));
  error += roundings * kRoundoff * (std::abs(value) + error) + kUnderflow;
  return {value, is_exact ? 0 : std::abs(value) + error > kFloat32Max ? kUnspecified : error};
}

// The commonest operations have no branch, so that elementwise() can vectorise them.
Bounded unspecified_if(bool condition, Bounded x) { return {x.value, condition ? kUnspecified : x.error}; }
bool is_unspecified(Bounded x) { return x.error == kUnspecified; }
bool has_uncertain_sign(Bounded x) { return (x.error > 0) & (std::abs(x.value) <= x.error); }

}  // namespace

bool sums_exactly(std::span<const double> terms) {
  double magnitude = 0;
  for (const double term : terms) magnitude += std::abs(term);
  const double step = std::max(kFloat32.ulp(magnitude), kFloat32.min_normal());
  return magnitude <= kFloat32Max &&
         std::ranges::all_of(terms, [&](double term) { return std::trunc(term / step) == term / step; });
}

double repeats(std::span<const double> values) {
  const int bits = std::bit_width(values.size()) + 2;
  Tensor buckets = Tensor::zeros(DType::UInt32, {std::int64_t{1} << bits});  // on huge pages, if it is large
  const std::span<std::uint32_t> seen = buckets.as_mutable<std::uint32_t>();
  std::uint64_t pairs = 0;
  std::uint64_t count = 0;
  for (const double value : values) {
    if (value == 0) continue;
    // Two magnitudes in one bucket only make the bound a little wider.
    pairs +=
        seen[(std::bit_cast<std::uint64_t>(std::abs(value)) >> 29) * 0x9E3779B97F4A7C15 >> (64 - bits)]++;
    ++count;
  }
  return count == 0 ? 1 : 1 + 2 * static_cast<double>(pairs) / static_cast<double>(count);
}

NPUREF_FOR_EACH_CPU double long_sum_error(std::span<const double> terms, double repeats) {
  return long_sum(terms.size(), [=](std::size_t i) { return terms[i]; }, repeats).error;
}

NPUREF_FOR_EACH_CPU LongSum long_dot(std::span<const double> a, std::span<const double> b, double repeats) {
  return long_sum(a.size(), [=](std::size_t i) { return a[i] * b[i]; }, repeats);
}

Bounded operator+(Bounded a, Bounded b) {
  return unspecified_if(is_unspecified(a) | is_unspecified(b), rounded(a.value + b.value, a.error + b.error));
}

Bounded operator*(Bounded a, Bounded b) {
  const bool infinite = std::isinf(a.value) | std::isinf(b.value);
  const double inherited = std::abs(a.value) * b.error + std::abs(b.value) * a.error + a.error * b.error;
  return unspecified_if(
      is_unspecified(a) | is_unspecified(b) | (infinite & (has_uncertain_sign(a) | has_uncertain_sign(b))),
      rounded(a.value * b.value, inherited));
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
  // Of an infinite value, the distance to an infinite end is NaN and does not count.
  const double below = value - low;
  const double above = high - value;
  const double reach = ((below > above) | std::isnan(above)) ? below : above;
  return {value, (is_unspecified(x) | std::isnan(value)) ? x.error : low == high ? 0 : reach};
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
