#include "npuref/judge/bias.h"

#include <bitset>
#include <cmath>
#include <set>

#include "npuref/core/shape.h"

namespace npuref::verify {
namespace {

constexpr std::int64_t kMostSamples = 4096;
constexpr std::size_t kMostRivalSamples = 256;

}  // namespace

// An odd stride does not keep to one column of a tensor whose width is a power of two.
Samples::Samples(std::int64_t elements)
    : stride_(ceil_div(elements, kMostSamples) | 1), samples_(ceil_div(elements, stride_)) {}

bool Samples::Sample::is_usable() const { return bound > 0 && std::isfinite(value + bound + actual); }

template <class Visit>
void Samples::each_in(std::int64_t offset, std::size_t count, Visit visit) {
  const std::int64_t end = std::min<std::int64_t>(ceil_div(offset + count, stride_), std::ssize(samples_));
  for (std::int64_t slot = ceil_div(offset, stride_); slot < end; ++slot)
    visit(samples_[slot], slot * stride_ - offset);
}

void Samples::add(std::int64_t offset, std::span<const double> values, std::span<const double> bounds,
                  std::span<const double> actual) {
  each_in(offset, values.size(),
          [&](Sample& sample, std::size_t i) { sample = {values[i], bounds[i], actual[i]}; });
}

// Each may cost a row of the reference. So of a large output only the first are taken, which lie close
// together.
std::size_t Samples::rival_count() const { return std::min(samples_.size(), kMostRivalSamples); }

std::set<std::int64_t> Samples::for_rival() const {
  std::set<std::int64_t> indices;
  for (std::size_t slot = 0; slot < rival_count(); ++slot)
    indices.insert(static_cast<std::int64_t>(slot) * stride_);
  return indices;
}

void Samples::add_rival(std::int64_t offset, std::span<const double> values) {
  each_in(offset, values.size(), [&](Sample& sample, std::size_t i) { sample.rival = values[i]; });
}

bool Samples::are_truncated(const FloatFormat& format, std::int64_t row_length) const {
  std::size_t contrary = 0;
  std::size_t usable = 0;
  std::set<double> telling_values;
  std::set<std::int64_t> telling_rows;
  for (std::size_t slot = 0; slot < samples_.size(); ++slot) {
    const Sample& sample = samples_[slot];
    if (!sample.is_usable() || std::abs(sample.value) < format.min_normal()) continue;
    ++usable;
    if (sample.actual != format.round(sample.value, Rounding::TowardZero)) {
      if (++contrary > samples_.size() / 20) return false;
    } else if (std::abs(sample.value - sample.actual) > format.ulp(sample.actual) * 0.6) {
      // Well clear of a tie, where a correct device may round either way.
      telling_rows.insert(static_cast<std::int64_t>(slot) * stride_ / row_length);
      telling_values.insert(std::abs(sample.value));
    }
  }
  // One row's common factor can be off by half an ulp, and look like truncation; eight rows' are not.
  return contrary <= usable / 20 && telling_values.size() >= std::max<std::size_t>(64, usable / 10) &&
         telling_rows.size() >= 8;
}

bool Samples::follow_rival() const {
  std::bitset<1024> seen;
  double gaps = 0;
  double squared_gaps = 0;
  double misses = 0;
  double sizes = 0;
  double gaps_along_sizes = 0;
  for (const Sample& sample : std::span(samples_).first(rival_count())) {
    if (!sample.is_usable() || !std::isfinite(sample.rival) || sample.rival == sample.value) continue;
    // Gaps that are equal but for sign and scale stem from the same roundings.
    const std::size_t significand = std::bit_cast<std::uint64_t>(sample.rival - sample.value) >> 42 & 1023;
    if (seen[significand]) continue;
    seen.set(significand);
    const double gap = std::pow((sample.rival - sample.value) / sample.bound, 2);
    gaps += gap;
    squared_gaps += gap * gap;
    sizes += std::pow(sample.value / sample.bound, 2);
    gaps_along_sizes += (sample.rival - sample.value) / sample.bound * (sample.value / sample.bound);
    misses += std::pow((sample.rival - sample.actual) / sample.bound, 2);
  }
  const bool spread_over_many = seen.count() >= 12 && gaps * gaps >= 4 * squared_gaps;
  // A float32 sum of a few repeated values drifts by a common ratio, which can match the rival's by chance.
  // So only the part of the gaps that no common ratio explains is evidence.
  const double scatter = gaps - gaps_along_sizes * gaps_along_sizes / sizes;
  return spread_over_many && misses < scatter / 16;
}

}  // namespace npuref::verify
