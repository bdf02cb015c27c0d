#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "npuref/core/float_format.h"

// How far float32 arithmetic can stray from the true value. docs/judge.md derives each formula.
namespace npuref::reference {

inline constexpr double kRoundoff = 0x1p-24;    // the relative error of one float32 operation
inline constexpr double kUnderflow = 0x1p-126;  // its absolute error, if the device flushes subnormal results
inline constexpr double kUnspecified = std::numeric_limits<double>::infinity();

// |x|, with infinities and NaN as 0: what the finite terms of a sum can add up to.
inline double finite_size(double x) { return std::abs(x) < kUnspecified ? std::abs(x) : 0; }

// Half an ulp of the largest partial sum that any order can reach: that of all terms of one sign.
inline double addition_error(double sum, double magnitude, double terms) {
  const double largest = (magnitude + std::abs(sum)) / 2 * (1 + 2 * kRoundoff * terms);
  return largest > kFloat32.max() ? kUnspecified : kFloat32.ulp(largest) / 2;
}

// For a sum of `terms` exact terms, in any order and grouping. `magnitude` is the sum of the finite |terms|.
inline double sum_error(double sum, double magnitude, double terms) {
  const double each = addition_error(sum, magnitude, terms);
  double error = each == kUnspecified ? each : (terms - 1) * each + 2 * terms * kUnderflow;
  // Huge terms of one sign overflow in any order.
  if (magnitude > 2 * kFloat32.max()) error = std::abs(sum) == magnitude ? 0 : error;
  // Finite terms that overflow may meet an infinity of the other sign.
  if (std::isinf(sum)) error = magnitude > kFloat32.max() ? kUnspecified : 0;
  return std::isnan(sum) ? 0 : magnitude == 0 ? 0 : error;
}

// Whether every partial sum of the terms, in any order, is a normal float32 or 0.
bool sums_exactly(std::span<const double> terms);

// How many of the non-zero values share a magnitude with a typical one of them; 1 if all differ.
double repeats(std::span<const double> values);

// The same as sum_error for a sum of thousands of terms, where the worst case would hide real faults.
// Rounding errors count as independent, but for terms that come `repeats` at a time and for the bias that the
// terms show.
double long_sum_error(std::span<const double> terms, double repeats);

struct LongSum {
  double value;
  double magnitude;  // of the finite terms
  double error;
};

// The same where the terms are the exact products a[i] * b[i].
LongSum long_dot(std::span<const double> a, std::span<const double> b, double repeats);

// A true value, and how far a float32 computation of it may be. Operators follow the error through a formula.
struct Bounded {
  Bounded() = default;
  // A constant or an input, which the device holds as a float32.
  Bounded(double number)
      : value(number), error(std::isfinite(number) ? std::abs(number - static_cast<float>(number)) : 0) {}
  Bounded(double true_value, double bound) : value(true_value), error(bound) {}

  double value;
  double error;
};

// The value, where a correct device may give any other.
inline Bounded unspecified(Bounded x) { return {x.value, kUnspecified}; }

Bounded operator+(Bounded a, Bounded b);
inline Bounded operator-(Bounded x) { return {-x.value, x.error}; }
inline Bounded operator-(Bounded a, Bounded b) { return a + -b; }
Bounded operator*(Bounded a, Bounded b);
Bounded operator/(Bounded a, Bounded b);
inline Bounded abs(Bounded x) { return {std::abs(x.value), x.error}; }
// NaN if either is.
Bounded max(Bounded a, Bounded b);
inline Bounded min(Bounded a, Bounded b) { return -max(-a, -b); }
Bounded sqrt(Bounded x);
Bounded inverse_sqrt(Bounded x);
Bounded exp(Bounded x);
Bounded log(Bounded x);
Bounded sigmoid(Bounded x);
inline Bounded tanh(Bounded x) { return 2 * sigmoid(2 * x) - 1; }
// An intermediate that the device stores in a narrower format. It stays exact unless its error reaches a tie.
Bounded rounded_to(const FloatFormat& format, Bounded x, Rounding rounding = Rounding::NearestEven);

}  // namespace npuref::reference
