#include "npuref/judge/elements.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "npuref/core/vectorise.h"

namespace npuref::verify {
namespace {

constexpr std::size_t kWorstKept = 5;
// Most elements are simply right, so only a stretch that holds another gets the closer look.
constexpr std::size_t kStretch = 64;
constexpr double kNotWrong = -1;

// How many allowances the error is worth; for an exact output, the error itself.
double severity(double expected, double actual, double allowance) {
  const double error = std::abs(actual - expected);
  const double unit = allowance > 0 ? allowance : std::max(std::abs(expected), 1e-30) * 0x1p-12;
  return std::isnan(error / unit) ? std::numeric_limits<double>::infinity() : error / unit;
}

double severity(const Mismatch& m) { return severity(m.expected, m.actual, m.bound); }

bool is_worse(const Mismatch& a, const Mismatch& b) {
  return std::pair(-severity(a), a.index) < std::pair(-severity(b), b.index);
}

void keep_if_worst(std::vector<Mismatch>& worst, const Mismatch& candidate) {
  worst.insert(std::ranges::upper_bound(worst, candidate, is_worse), candidate);
  if (worst.size() > kWorstKept) worst.pop_back();
}

// How an output stores a value. Integers and float64 have no format, and are taken as they are.
struct Storage {
  const FloatFormat* format;
  Rounding rounding;

  double largest() const { return format != nullptr ? format->max() : std::numeric_limits<double>::max(); }

  // Calls loop(round). A loop is vectorised only if its rounding mode is a constant.
  template <class Loop>
  void with_rounding(const Loop& loop) const {
    using enum Rounding;
    if (format == nullptr) return loop(std::identity());
    const FloatFormat own = *format;
    switch (rounding) {
      case NearestEven: return loop([=](double value) { return own.round(value); });
      case NearestAway: return loop([=](double value) { return own.round(value, NearestAway); });
      case Floor: return loop([=](double value) { return own.round(value, Floor); });
      case TowardZero: return loop([=](double value) { return own.round(value, TowardZero); });
    }
  }

  // Whether `tie` is one, and `actual` its neighbour toward zero.
  bool is_below_tie(double tie, double actual) const {
    return format != nullptr && std::abs(tie - actual) == format->ulp(actual) / 2 &&
           actual == format->round(tie, Rounding::TowardZero);
  }
};

// Any NaN matches any NaN. `signed_zeros` is 1 if the sign of a zero counts, and else 0.
bool is_same(double expected, double actual, double signed_zeros) {
  const bool alike = std::copysign(signed_zeros, expected) == std::copysign(signed_zeros, actual);
  return ((expected == actual) & alike) | (std::isnan(expected) & std::isnan(actual));
}

struct Stretch {
  std::size_t size;
  const double* values;
  const double* bounds;
  const double* actual;
  double* expected;
  ElementVerdict* verdicts;
  double signed_zeros;
};

// Returns how many elements differ from the expected value or have a wide interval.
NPUREF_FOR_EACH_CPU std::int64_t take_as_right(const Stretch s, Storage storage) {
  std::int64_t all = 0;
  storage.with_rounding([&all, s, largest = storage.largest()](auto round) {
    std::int64_t doubts = 0;
#pragma omp simd reduction(+ : doubts)
    for (std::size_t i = 0; i < s.size; ++i) {
      const double expected = round(s.values[i]);
      doubts += (is_same(expected, s.actual[i], s.signed_zeros) & (s.bounds[i] < largest)) ? 0 : 1;
      s.expected[i] = expected;
      s.verdicts[i] = ElementVerdict::Right;
    }
    all = doubts;
  });
  return all;
}

struct Closer {
  std::array<double, kStretch> allowances;
  std::array<double, kStretch> severities;
  std::int64_t wrong;
  std::int64_t open;
  std::int64_t unspecified;
};

// Rounding is monotonic, so a correct device rounds to something between the rounded ends of its interval.
NPUREF_FOR_EACH_CPU void look_closer(const Stretch s, const Storage storage, Closer& found) {
  std::array<double, kStretch> ends;  // on the side of the actual value
  storage.with_rounding([&ends, s](auto round) {
#pragma omp simd
    for (std::size_t i = 0; i < s.size; ++i)
      ends[i] = round(s.values[i] + std::copysign(s.bounds[i], s.actual[i] - s.expected[i]));
  });
  const double largest = storage.largest();
  std::int64_t wrong = 0;
  std::int64_t open = 0;
  std::int64_t unspecified = 0;
#pragma omp simd reduction(+ : wrong, open, unspecified)
  for (std::size_t i = 0; i < s.size; ++i) {
    const double expected = s.expected[i];
    const double actual = s.actual[i];
    const double bound = s.bounds[i];
    const double end = ends[i];
    const bool differs = !is_same(expected, actual, s.signed_zeros);
    const bool is_within = ((actual < expected) & (end <= actual)) | ((actual > expected) & (end >= actual));
    const bool is_wrong = differs & !is_within & !std::isinf(bound);
    const bool is_unspecified = differs & std::isinf(bound);
    s.verdicts[i] = is_wrong         ? ElementVerdict::Wrong
                    : is_unspecified ? ElementVerdict::Unspecified
                                     : ElementVerdict::Right;
    found.allowances[i] = std::isfinite(expected) ? std::abs(end - expected) : 0;
    found.severities[i] = is_wrong ? severity(expected, actual, found.allowances[i]) : kNotWrong;
    wrong += is_wrong ? 1 : 0;
    unspecified += is_unspecified ? 1 : 0;
    // The interval takes in every number of the dtype.
    open += (std::isinf(bound) | (bound - std::abs(s.values[i]) >= largest)) ? 1 : 0;
  }
  found.wrong = wrong;
  found.open = open;
  found.unspecified = unspecified;
}

// Returns how many wrong elements turn out to be ties that went the other way.
std::int64_t excuse_ties(const Stretch& s, const Storage& storage, Closer& found) {
  std::int64_t ties = 0;
  for (std::size_t i = 0; i < s.size; ++i) {
    if (s.verdicts[i] != ElementVerdict::Wrong ||
        !storage.is_below_tie(s.values[i] - std::copysign(s.bounds[i], s.values[i]), s.actual[i]))
      continue;
    s.verdicts[i] = ElementVerdict::OtherTie;
    found.severities[i] = kNotWrong;
    ++ties;
  }
  return ties;
}

}  // namespace

void ElementCounts::add(const ElementCounts& more) {
  wrong += more.wrong;
  open += more.open;
  unspecified += more.unspecified;
  other_ties += more.other_ties;
  for (const Mismatch& mismatch : more.worst) keep_if_worst(worst, mismatch);
}

ElementCounts judge_elements(const ElementRun& run, DType dtype, Rounding rounding) {
  static constexpr std::array<double, kStretch> kNoBounds{};
  const Storage storage{float_format(dtype), rounding};
  const bool exact = run.bounds.empty();
  ElementCounts counts;
  double least_kept = kNotWrong;
  for (std::size_t first = 0; first < run.actual.size(); first += kStretch) {
    const Stretch s{.size = std::min(kStretch, run.actual.size() - first),
                    .values = &run.unrounded[first],
                    .bounds = exact ? kNoBounds.data() : &run.bounds[first],
                    .actual = &run.actual[first],
                    .expected = &run.expected[first],
                    .verdicts = &run.verdicts[first],
                    .signed_zeros = exact ? 1.0 : 0.0};
    if (take_as_right(s, storage) == 0) continue;
    Closer found;
    look_closer(s, storage, found);
    const std::int64_t ties =
        !exact && rounding == Rounding::NearestAway ? excuse_ties(s, storage, found) : 0;
    counts.wrong += found.wrong - ties;
    counts.other_ties += ties;
    counts.open += found.open;
    counts.unspecified += found.unspecified;
    for (std::size_t i = 0; i < s.size && found.wrong > 0; ++i) {
      if (found.severities[i] <= least_kept) continue;
      keep_if_worst(counts.worst, {run.offset + static_cast<std::int64_t>(first + i), s.expected[i],
                                   s.actual[i], found.allowances[i]});
      if (counts.worst.size() == kWorstKept) least_kept = severity(counts.worst.back());
    }
  }
  return counts;
}

}  // namespace npuref::verify
