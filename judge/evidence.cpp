#include "npuref/judge/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "npuref/cases/choices.h"
#include "npuref/core/float_format.h"
#include "npuref/core/vectorise.h"

namespace npuref::verify {
namespace {

constexpr std::size_t kSamples = 64;
constexpr std::int64_t kMapHeight = 64;
constexpr std::int64_t kMapWidth = 128;
// Fewer wrong elements than this agree in anything by chance.
constexpr std::int64_t kEnough = 4;

// The first of `size` indices that falls in cell `cell` of `cells`.
std::int64_t cell_start(std::int64_t cell, std::int64_t cells, std::int64_t size) {
  return ceil_div(cell * size, cells);
}

std::uint64_t hash_of(const ElementRun& run, std::size_t i) { return cases::Random(run.offset + i).next(); }

// The c for which nine in ten samples are fit(expected, c), up to the output's rounding, if enough expected
// values differ to tell.
std::optional<double> common_constant(const std::vector<Sample>& samples, DType dtype,
                                      double (*solve)(const Sample&), double (*fit)(double, double)) {
  std::vector<double> constants;
  std::set<double> sizes;
  for (const Sample& sample : samples) {
    if (!std::isfinite(sample.expected) || !std::isfinite(solve(sample))) continue;
    constants.push_back(solve(sample));
    sizes.insert(std::abs(sample.expected));
  }
  if (std::ssize(sizes) < kEnough) return std::nullopt;
  std::ranges::sort(constants);
  const double constant = constants[constants.size() / 2];
  const FloatFormat* format = float_format(dtype);
  // Errors of a single step are all about alike.
  const auto is_one_step = [&](const Sample& s) {
    return format != nullptr && std::abs(s.actual - s.expected) <= format->ulp(s.actual);
  };
  if (std::ssize(sizes) < 4 * kEnough && std::ranges::all_of(samples, is_one_step)) return std::nullopt;
  const auto fitting = std::ranges::count_if(samples, [&](const Sample& sample) {
    const double error = std::abs(sample.actual - sample.expected);
    const double rounding = format != nullptr ? 2 * format->ulp(sample.actual) : 0;
    return std::isfinite(error) && std::abs(fit(sample.expected, constant) - sample.actual) <=
                                       std::clamp(rounding, error / 50, error / 8);
  });
  return fitting * 10 >= std::ssize(samples) * 9 ? std::optional(constant) : std::nullopt;
}

NPUREF_FOR_EACH_CPU void add_wrong_values(const ElementRun& run, WrongValues& all) {
  auto nan = all.nan;
  auto missed_nan = all.missed_nan;
  auto nearer_zero = all.nearer_zero;
  auto lowest = all.lowest;
  auto highest = all.highest;
#pragma omp simd reduction(+ : nan, missed_nan, nearer_zero) reduction(min : lowest) reduction(max : highest)
  for (std::size_t i = 0; i < run.actual.size(); ++i) {
    const bool is_wrong = run.verdicts[i] == ElementVerdict::Wrong;
    const double actual = run.actual[i];
    const bool has_value = is_wrong & !std::isnan(actual);
    nan += (is_wrong & std::isnan(actual)) ? 1 : 0;
    missed_nan += (is_wrong & std::isnan(run.expected[i])) ? 1 : 0;
    nearer_zero += (is_wrong & (std::abs(actual) < std::abs(run.expected[i]))) ? 1 : 0;
    lowest = std::min(lowest, has_value ? actual : WrongValues().lowest);
    highest = std::max(highest, has_value ? actual : WrongValues().highest);
  }
  all = {nan, missed_nan, nearer_zero, lowest, highest};
}

}  // namespace

std::string format_value(DType dtype, double value) {
  if (dtype == DType::Float8E8M0) return fmt::format("code {}", encode_e8m0(value));
  const bool is_integer = value == std::trunc(value) && std::abs(value) < 1e10;
  return is_integer ? fmt::format("{:.0f}", value) : fmt::format("{}", static_cast<float>(value));
}

void Sampler::offer(const JudgedChunk& chunk, std::size_t i) {
  const std::int64_t index = chunk.offset + static_cast<std::int64_t>(i);
  const std::uint64_t hash = hash_of(chunk, i);
  if (hash > highest_) return;
  kept_[hash] = {index, chunk.unrounded[i], chunk.expected[i], chunk.actual[i],
                 chunk.bounds.empty() ? 0 : chunk.bounds[i]};
  if (kept_.size() > kSamples) highest_ = kept_.extract(std::prev(kept_.end())).key();
}

void Sampler::offer_wrong(const JudgedChunk& chunk) {
  for (std::size_t i = 0; i < chunk.verdicts.size(); ++i) {
    if (hash_of(chunk, i) <= highest_ && chunk.verdicts[i] == ElementVerdict::Wrong) offer(chunk, i);
  }
}

std::vector<Sample> Sampler::samples() const {
  std::vector<Sample> samples;
  samples.reserve(kept_.size());
  for (const auto& entry : kept_) samples.push_back(entry.second);
  std::ranges::sort(samples, {}, &Sample::index);
  return samples;
}

void Evidence::Span::add(std::int64_t index) {
  if (low < 0) low = high = index;
  if (step != 1) step = std::gcd(step, index - low);
  low = std::min(low, index);
  high = std::max(high, index);
}

Evidence::Evidence(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
  if (shape_.empty()) shape_ = {1};
  axes_.resize(shape_.size());
  grid_.columns = shape_.back();
  grid_.rows = element_count(shape_) / std::max<std::int64_t>(grid_.columns, 1);
  grid_.height = static_cast<int>(std::min(grid_.rows, kMapHeight));
  grid_.width = static_cast<int>(std::min(grid_.columns, kMapWidth));
}

void Evidence::add(const JudgedChunk& chunk) {
  const std::size_t size = chunk.verdicts.size();
  // A right output should cost little, so of a long chunk only a few right elements are candidates.
  for (std::size_t i = 0; i < size; i += size / kSamples | 1) {
    if (chunk.verdicts[i] == ElementVerdict::Right) right_samples_.offer(chunk, i);
  }
  if (chunk.wrong == 0) return;
  cell_counts_.resize(static_cast<std::size_t>(grid_.height) * grid_.width);
  while (std::ssize(cell_columns_) <= grid_.width)
    cell_columns_.push_back(cell_start(std::ssize(cell_columns_), grid_.width, grid_.columns));
  count_ += chunk.wrong;
  add_wrong_values(chunk, values_);
  wrong_samples_.offer_wrong(chunk);
  for (std::size_t begin = 0, end = 0; begin < size; begin = end) {
    end = std::min<std::size_t>(size, begin + grid_.columns - (chunk.offset + begin) % grid_.columns);
    add_row(chunk, begin, end);
  }
}

// Elements [begin, end) of the chunk lie in one row.
void Evidence::add_row(const JudgedChunk& chunk, std::size_t begin, std::size_t end) {
  std::int64_t row = (chunk.offset + static_cast<std::int64_t>(begin)) / grid_.columns;
  const std::int64_t row_start = row * grid_.columns;
  const auto is_wrong = [&, verdicts = chunk.verdicts.data()](std::int64_t column) {
    return verdicts[row_start + column - chunk.offset] == ElementVerdict::Wrong;
  };
  std::int64_t column = chunk.offset + static_cast<std::int64_t>(begin) - row_start;
  std::int64_t last = column + static_cast<std::int64_t>(end - begin) - 1;
  while (last >= column && !is_wrong(last)) --last;
  if (last < column) return;
  // Once the steps are known to be 1, only the first and the last wrong element add anything.
  for (std::int64_t at = column; at <= last; ++at) {
    if (!is_wrong(at)) continue;
    axes_.back().add(at);
    flat_.add(row_start + at);
    if (axes_.back().step == 1 && flat_.step == 1) at = std::max(at, last - 1);
  }
  std::int64_t* const cells = &cell_counts_[row * grid_.height / grid_.rows * grid_.width];
  for (std::int64_t cell = column * grid_.width / grid_.columns; column <= last; ++cell) {
    std::int64_t count = 0;
    for (const std::int64_t stop = std::min(cell_columns_[cell + 1], last + 1); column < stop; ++column)
      count += is_wrong(column) ? 1 : 0;
    cells[cell] += count;
  }
  rows_.add(row);
  for (std::size_t axis = shape_.size() - 1; axis-- > 0; row /= shape_[axis])
    axes_[axis].add(row % shape_[axis]);
}

std::string Evidence::describe_span(const Span& span, std::int64_t size, const std::string& along,
                                    bool of_rows) const {
  const auto [low, high, step] = span;
  const std::int64_t places = (high - low) / std::max<std::int64_t>(step, 1) + 1;
  const std::int64_t slice = element_count(shape_) / size;
  const double share = static_cast<double>(places) / static_cast<double>(size);
  const bool is_solid = count_ >= kEnough && count_ * 10 > 9 * places * slice;
  // Would scattered faults, each on its own, leave so much of the axis alone?
  const bool by_chance = std::pow(share, count_ - 1) > 0.001;
  const bool is_tail = high == size - 1 && step <= 1 && low > 0;
  // Most of an axis is a pattern only if it is all wrong, from some index on.
  const bool is_clear_tail = is_tail && is_solid && !by_chance;
  if ((share > 0.75 && !is_clear_tail) || (by_chance && !is_solid)) return {};

  const std::string onward = fmt::format("from {} {} on", of_rows ? "row" : "index", low);
  if (places == 1) {
    return fmt::format("one {}: only index {} of {}{}", of_rows ? "row" : "slice", low, along,
                       is_tail ? ", the last, so " + onward : "");
  }
  if (step > 1 && places == 2) return fmt::format("only at indices {} and {} of {}", low, high, along);
  if (step > 1) return fmt::format("only at indices {} to {} of {}, in steps of {}", low, high, along, step);
  if (!is_tail) return fmt::format("only at indices {} to {} of {}", low, high, along);
  return fmt::format("a tail: only the last {} of {} along {}, {}", places, size, along, onward);
}

void Evidence::describe_places(std::vector<std::string>& patterns) const {
  const auto add = [&](std::string text) {
    if (!text.empty()) patterns.push_back(std::move(text));
  };
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    add(describe_span(axes_[axis], shape_[axis], fmt::format("dim {}", axis),
                      axis == 0 && shape_.size() > 1));
  }
  // A kernel's rows often run on through all the dims before the last.
  const bool in_one_dim = shape_.size() < 3 || shape_[0] == grid_.rows;
  if (!in_one_dim && rows_.high == grid_.rows - 1 &&
      count_ * 10 > 9 * (grid_.rows - rows_.low) * grid_.columns) {
    add(describe_span(rows_, grid_.rows, "the rows of all dims but the last", true));
  }
  // A tail in memory that starts within a row, or within a slice, is no tail of any one dim.
  const std::int64_t size = element_count(shape_);
  const std::int64_t length = size - flat_.low;
  const bool is_flat_tail =
      flat_.high == size - 1 && count_ >= kEnough && count_ * 10 > 9 * length && length * 2 <= size;
  const bool is_row_tail = !in_one_dim && length % grid_.columns == 0;
  if (is_flat_tail && !is_row_tail && (patterns.size() != 1 || length % (size / shape_[0]) != 0) &&
      shape_.size() > 1 && size > shape_.back()) {
    patterns = {fmt::format("a tail: only the last {} of {} elements in memory", length, size)};
  }
}

std::pair<Look, std::string> Evidence::describe_values() const {
  if (count_ == 0) return {};
  if (values_.nan == count_)
    return {count_ > 1 ? Look::Constant : Look::Nothing,
            "every wrong element is NaN: unwritten, or reached by a NaN that should not matter"};
  if (values_.missed_nan == count_)
    return {Look::Nothing, "every wrong element is a number where NaN is right"};
  // TTK fills outputs with ones before a run.
  const bool is_filler = (values_.lowest == 0 && !std::signbit(values_.lowest)) || values_.lowest == 1 ||
                         (dtype_ == DType::Float8E8M0 && values_.lowest == decode_e8m0(0));
  if (values_.nan == 0 && values_.lowest == values_.highest && count_ > 1) {
    return {is_filler ? Look::Constant : Look::Nothing,
            fmt::format("every wrong element is {}{}", format_value(dtype_, values_.lowest),
                        is_filler ? ": perhaps unwritten" : "")};
  }
  const std::vector<Sample> samples = wrong_samples_.samples();
  if (const auto ratio = common_constant(
          samples, dtype_, [](const Sample& s) { return s.actual / s.expected; },
          [](double value, double c) { return value * c; })) {
    if (*ratio == 0) return {Look::Constant, "nearly every wrong element is 0: perhaps unwritten"};
    return {Look::Ratio, std::abs(*ratio - 1) < 0.01
                             ? fmt::format("a constant ratio: actual = expected * (1 {:+.3g})", *ratio - 1)
                             : fmt::format("a constant ratio: actual = expected * {:.4g}", *ratio)};
  }
  if (const auto offset = common_constant(
          samples, dtype_, [](const Sample& s) { return s.actual - s.expected; },
          [](double value, double c) { return value + c; })) {
    return {Look::Offset, fmt::format("a constant offset: actual = expected {:+.4g}", *offset)};
  }
  if (values_.nearer_zero == count_ && count_ >= 2 * kEnough)
    return {Look::Nothing, "every wrong element is too near zero"};
  return {Look::Nothing, describe_size()};
}

// Errors all over an output, of the size that rounding to 16 bits leaves.
std::string Evidence::describe_size() const {
  if (bit_width(dtype_) < 16 || !is_floating(dtype_) || count_ < 4 * kEnough ||
      count_ * 20 < element_count(shape_))
    return {};
  std::vector<double> errors;
  for (const Sample& sample : wrong_samples_.samples()) {
    errors.push_back(std::abs(sample.actual / sample.expected - 1));
    if (std::isnan(errors.back())) return {};
  }
  std::ranges::sort(errors);
  const double median = errors[errors.size() / 2];
  if (median < 0x1p-14 || median > 0x1p-6) return {};
  return fmt::format(
      "small errors throughout, typically {:.2g}%, as from a 16-bit accumulator or intermediate",
      100 * median);
}

std::vector<std::string> Evidence::patterns() const {
  std::vector<std::string> patterns;
  if (count_ == 0) return patterns;
  describe_places(patterns);
  if (std::string values = describe_values().second; !values.empty()) patterns.push_back(std::move(values));
  return patterns;
}

ErrorMap Evidence::map() const {
  ErrorMap map = grid_;
  const auto extent = [](std::int64_t cell, std::int64_t cells, std::int64_t size) {
    return static_cast<float>(cell_start(cell + 1, cells, size) - cell_start(cell, cells, size));
  };
  for (std::int64_t cell = 0; cell < std::ssize(cell_counts_); ++cell) {
    map.cells.push_back(static_cast<float>(cell_counts_[cell]) /
                        extent(cell / map.width, map.height, map.rows) /
                        extent(cell % map.width, map.width, map.columns));
  }
  return map;
}

}  // namespace npuref::verify
