#include "npuref/ttk/criteria.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "npuref/core/float_format.h"
#include "npuref/core/vectorise.h"

namespace npuref::ttk {
namespace {

struct Limits {
  double threshold;  // of stat_rel_err
  double rtol;
  double atol;
  double cap_floor;
};

// TTK's defaults; nothing for a dtype that it compares exactly.
std::optional<Limits> limits_of(DType dtype) {
  switch (dtype) {
    case DType::Float16: return Limits{0x1p-10, 0x1p-9, 0x1p-9, 0.1};
    case DType::BFloat16: return Limits{0x1p-7, 0x1p-6, 0x1p-6, 1};
    case DType::Float32: return Limits{0x1p-13, 0x1p-10, 0x1p-16, 0.01};
    case DType::Float8E4M3: return Limits{0x1p-3, 0x1p-2, 0x1p-4, 1};
    case DType::Float8E5M2: return Limits{0x1p-2, 0x1p-1, 0x1p-3, 0.1};
    default: return std::nullopt;
  }
}

bool same_value(double a, double b) {
  return (std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b)) |
         (std::isnan(a) & std::isnan(b));
}

// TTK works in float32.
double error_of(double golden, double actual) { return static_cast<float>(std::abs(actual - golden)); }

struct Errors {
  std::int64_t finite;
  std::int64_t mismatched;
  std::int64_t outside;
  double relative_sum;
  double largest_relative;
  double largest;
};

// Errors from `infinite` up count as mismatches.
NPUREF_FOR_EACH_CPU Errors errors_of(std::span<const double> golden, std::span<const double> actual,
                                     const Limits limits, double infinite) {
  std::int64_t finite = 0;
  std::int64_t mismatched = 0;
  std::int64_t outside = 0;
  double relative_sum = 0;
  double largest_relative = 0;
  double largest = 0;
#pragma omp simd reduction(+ : finite, mismatched, outside, relative_sum) \
    reduction(max : largest_relative, largest)
  for (std::size_t i = 0; i < golden.size(); ++i) {
    const bool is_finite = error_of(golden[i], actual[i]) < infinite;
    const double error = is_finite ? error_of(golden[i], actual[i]) : 0;
    const double size = is_finite ? std::abs(golden[i]) : 0;
    const double relative = error / (size + 1e-7);
    finite += is_finite ? 1 : 0;
    mismatched += (is_finite | same_value(golden[i], actual[i])) ? 0 : 1;
    outside += error > static_cast<float>(limits.atol + limits.rtol * size) ? 1 : 0;
    relative_sum += relative;
    largest_relative = std::max(largest_relative, relative);
    largest = std::max(largest, error);
  }
  return {finite, mismatched, outside, relative_sum, largest_relative, largest};
}

}  // namespace

void Tally::add(std::span<const double> golden, std::span<const double> actual, std::int64_t offset) {
  const std::optional<Limits> limits = limits_of(dtype_);
  const Errors errors = errors_of(golden, actual, limits.value_or(Limits{}), limits ? INFINITY : 0);
  Tally part(dtype_);
  part.count_ = std::ssize(golden);
  part.finite_ = errors.finite;
  part.mismatched_ = errors.mismatched;
  part.outside_ = errors.outside;
  part.relative_sum_ = errors.relative_sum;
  part.largest_relative_ = errors.largest_relative;
  part.largest_error_ = errors.largest;
  if (errors.largest > 0) {
    std::size_t i = 0;
    while (error_of(golden[i], actual[i]) != errors.largest) ++i;
    part.index_of_largest_ = offset + static_cast<std::int64_t>(i);
    part.golden_at_largest_ = std::abs(golden[i]);
  }
  merge(part);
}

void Tally::merge(const Tally& other) {
  count_ += other.count_;
  finite_ += other.finite_;
  mismatched_ += other.mismatched_;
  outside_ += other.outside_;
  relative_sum_ += other.relative_sum_;
  largest_relative_ = std::max(largest_relative_, other.largest_relative_);
  if (std::pair(other.largest_error_, -other.index_of_largest_) >
      std::pair(largest_error_, -index_of_largest_)) {
    index_of_largest_ = other.index_of_largest_;
    largest_error_ = other.largest_error_;
    golden_at_largest_ = other.golden_at_largest_;
  }
}

Verdict Tally::verdict(std::string_view criterion, bool passed, std::string figures) const {
  if (mismatched_ > 0) figures += fmt::format(", {} mismatched in NaN or infinity", mismatched_);
  return {criterion, passed && mismatched_ == 0, std::move(figures)};
}

Verdict Tally::exact(std::string_view criterion) const {
  return {criterion, mismatched_ == 0, fmt::format("compared exactly: {} of {} differ", mismatched_, count_)};
}

Verdict Tally::mixed() const {
  const std::optional<Limits> limits = limits_of(dtype_);
  if (!limits) return exact(kMixed);
  const double cap = std::max(limits->cap_floor, 32 * float_format(dtype_)->ulp(golden_at_largest_));
  return verdict(kMixed, outside_ * 100 <= count_ && largest_error_ <= cap,
                 fmt::format("{} of {} outside tolerance (limit 1%), largest error {:.3g} (limit {:.3g})",
                             outside_, count_, largest_error_, cap));
}

Verdict Tally::stat_rel_err() const {
  const std::optional<Limits> limits = limits_of(dtype_);
  if (!limits) return exact(kStatRelErr);
  const double mean = finite_ > 0 ? relative_sum_ / static_cast<double>(finite_) : 0;
  return verdict(kStatRelErr, mean < limits->threshold && largest_relative_ < 10 * limits->threshold,
                 fmt::format("MERE {:.3g} (limit {:.3g}), MARE {:.3g} (limit {:.3g})", mean,
                             limits->threshold, largest_relative_, 10 * limits->threshold));
}

}  // namespace npuref::ttk
