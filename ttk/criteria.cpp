#include "npuref/ttk/criteria.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "npuref/core/float_format.h"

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
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace

void Tally::add(std::span<const double> golden, std::span<const double> actual, std::int64_t offset) {
  const std::optional<Limits> limits = limits_of(dtype_);
  Tally part(dtype_);
  part.count_ = std::ssize(golden);
  for (std::size_t i = 0; i < golden.size(); ++i) {
    const double error = static_cast<float>(std::abs(actual[i] - golden[i]));  // TTK works in float32
    if (!limits || !std::isfinite(error)) {
      part.mismatched_ += same_value(golden[i], actual[i]) ? 0 : 1;
      continue;
    }
    ++part.finite_;
    if (error == 0) continue;
    const double size = std::abs(golden[i]);
    const double relative = error / (size + 1e-7);
    part.outside_ += error > static_cast<float>(limits->atol + limits->rtol * size) ? 1 : 0;
    part.relative_sum_ += relative;
    part.largest_relative_ = std::max(part.largest_relative_, relative);
    if (error > part.largest_error_) {
      part.index_of_largest_ = offset + static_cast<std::int64_t>(i);
      part.largest_error_ = error;
      part.golden_at_largest_ = size;
    }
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
