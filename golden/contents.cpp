#include "npuref/golden/contents.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

#include "npuref/core/convert.h"

namespace npuref::golden {
namespace {

using cases::Pattern;
using cases::Random;
using Kind = Contents::Kind;
using Values = std::vector<double>;

// Calls change(line) on the values along `axis`, or on all of them if that is the rank.
template <class Change>
void for_each_line(Values& values, const Shape& shape, std::size_t axis, const Change& change) {
  if (axis >= shape.size()) return change(values);
  const std::int64_t inner = element_count(std::span(shape).subspan(axis + 1));
  Values line(shape[axis]);
  for (std::int64_t n = 0; n * shape[axis] < std::ssize(values); ++n) {
    const std::int64_t first = n / inner * inner * shape[axis] + n % inner;
    for (std::int64_t i = 0; i < shape[axis]; ++i) line[i] = values[first + i * inner];
    change(line);
    for (std::int64_t i = 0; i < shape[axis]; ++i) values[first + i * inner] = line[i];
  }
}

std::size_t last_axis(const Shape& shape) { return std::max<std::size_t>(shape.size(), 1) - 1; }

// Too ordered for chance.
bool is_sorted(Values values, const Shape& shape) {
  bool sorted = true;
  std::size_t rises = 0;
  for_each_line(values, shape, last_axis(shape), [&](const Values& line) {
    sorted &= std::ranges::is_sorted(line);
    rises += std::set(line.begin(), line.end()).size() - 1;
  });
  return sorted && rises >= 4;
}

double draw_float(Style style, std::int64_t index, double& previous, Random& random) {
  const auto one_of = [&](std::array<double, 4> options) {
    return options[style.mild ? 0 : style.variant % 4];
  };
  switch (style.pattern) {
    case Pattern::Positive: return (0.5 + random.unit()) * (style.variant % 2 == 0 ? 1 : -4);
    case Pattern::Ties: return (static_cast<int>(random.below(33)) - 16) / 2.0;
    case Pattern::Huge: return cases::bell(random) * one_of({0x1p3, 0x1p6, 0x1p9, 0x1p12});
    case Pattern::Tiny: return cases::bell(random) * one_of({0x1p-6, 0x1p-10, 0x1p-13, 0x1p-18});
    case Pattern::Cancelling:
      // Neighbours that nearly cancel in a sum, or a common offset that cancels in a difference.
      if (style.variant % 8 >= 4) return cases::bell(random) + one_of({8, -32, 128, 1024});
      previous = index % 2 == 0 ? cases::bell(random) * one_of({8, 8, 64, 64}) : -previous;
      return previous + cases::bell(random);
    default: return cases::draw_value(style.pattern, random, {style.mild ? -6 : -12, style.mild ? 3 : 6});
  }
}

double draw_whole(double low, double high, Random& random) {
  // The ends of a range are where faults lie.
  if (random.below(8) == 0) return random.below(2) == 0 ? low : high;
  return low + std::floor(random.unit() * (high - low + 1));
}

// The first steps of a shuffle of all the numbers from `low` to `high`.
void draw_distinct(Values& line, double low, double high, Random& random) {
  std::unordered_map<double, double> swapped;
  const auto at = [&](double place) { return swapped.contains(place) ? swapped[place] : place; };
  for (double& value : line) {
    const double place = draw_whole(low, high, random);
    value = at(place);
    const double first = at(low++);
    swapped[place] = first;
  }
}

bool draw_integers(Values& values, const Contents& contents, const Shape& shape, double high,
                   Random& random) {
  const double low = contents.low < 0 && !contents.limits.empty() ? -high - 1 : contents.low;
  if (contents.kind == Kind::Parts) {
    const double spare = high - low * static_cast<double>(values.size());
    for (double& value : values) value = draw_whole(0, spare, random);
    std::ranges::sort(values);
    values.back() = spare;
    std::adjacent_difference(values.begin(), values.end(), values.begin());
    for (double& value : values) value += low;
    return spare >= 0;
  }
  if (high < low) return false;
  for (double& value : values) value = draw_whole(low, high, random);
  if (const std::optional<std::size_t> axis = contents.distinct_along) {
    if (static_cast<double>(*axis < shape.size() ? shape[*axis] : std::ssize(values)) > high - low + 1)
      return false;
    for_each_line(values, shape, *axis, [&](Values& line) { draw_distinct(line, low, high, random); });
  }
  for (double& value : values) {
    if (contents.marker && random.below(6) == 0) value = *contents.marker;
  }
  return true;
}

void repeat_example(Values& values, const Tensor& example, const Shape& shape) {
  const Values source = to_doubles(example);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    std::int64_t index = 0;
    for (std::size_t axis = 0; const std::int64_t place : coordinates(shape, i)) {
      index = index * example.shape()[axis] + place % example.shape()[axis];
      ++axis;
    }
    values[i] = source[index];
  }
}

void draw_floats(Values& values, const Contents& contents, Style style, Random& random) {
  const DType dtype = contents.example.dtype();
  const FloatFormat& format = float_format(dtype) != nullptr ? *float_format(dtype) : kFloat32;
  const bool whole = style.pattern <= Pattern::Integers || style.pattern == Pattern::Ties;
  double previous = 0;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    double value = contents.kind == Kind::Range
                       ? contents.low + (contents.high - contents.low) * random.unit()
                       : draw_float(style, i, previous, random) * (whole ? 1 : contents.scale);
    if (contents.kind == Kind::Positive)
      value = std::max(value == 0 ? contents.scale : std::abs(value), format.min_normal());
    // A float64 input holds float32 values too, so that a kernel may narrow it.
    values[i] = static_cast<float>(std::clamp(value, -format.max(), format.max()));
  }
}

}  // namespace

std::optional<std::size_t> distinct_axis(const Tensor& tensor) {
  Values values = to_doubles(tensor);
  const Shape& shape = tensor.shape();
  for (std::size_t axis = shape.size() + 1; axis-- > 0;) {
    bool distinct = axis == shape.size() || shape[axis] > 1;
    for_each_line(values, shape, axis, [&](const Values& line) {
      distinct = distinct && std::set(line.begin(), line.end()).size() == line.size();
    });
    if (distinct) return axis;
  }
  return std::nullopt;
}

Contents read_contents(const Tensor& example, bool is_parameter) {
  Contents contents{.example = example};
  Values values = to_doubles(example);
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return contents;
  contents.low = std::ranges::min(values);
  contents.high = std::ranges::max(values);
  const auto size = static_cast<double>(values.size());
  const auto highs = static_cast<double>(std::ranges::count(values, contents.high));
  const auto lows = static_cast<double>(std::ranges::count(values, contents.low));
  if (example.dtype() == DType::Bool) {
    return {example, Kind::Mask, 1, 0, 1, contents.low == contents.high ? 0.75 : highs / size};
  }
  contents.high_share = highs / size;
  if (is_floating(example.dtype()) && size >= 4 && lows + highs == size) {
    contents.kind = Kind::Mask;
    return contents;
  }
  contents.sorted =
      is_parameter && std::ssize(values) == example.size() && is_sorted(values, example.shape());
  if (!is_floating(example.dtype())) {
    contents.kind = Kind::Range;
    const bool one_negative =
        std::ranges::all_of(values, [&](double v) { return v >= 0 || v == contents.low; });
    if (contents.low < 0 && contents.high > 0 && one_negative && bit_width(example.dtype()) >= 32)
      contents.marker = std::exchange(contents.low, 0);
    return contents;
  }
  const bool positive = (is_parameter && contents.low > 0) || example.dtype() == DType::Float8E8M0;
  contents.kind = positive ? Kind::Positive : Kind::Any;
  // Beyond these, the example is most likely memory that was never set.
  const double rms = finite_rms(values);
  if (rms > 0x1p-30 && rms < 0x1p20 && (rms < 0.25 || rms > 4))
    contents.scale = power_of_two(std::ilogb(rms));
  return contents;
}

std::optional<Tensor> make_tensor(const Contents& contents, const Shape& shape, double high, Style style,
                                  Random& random) {
  const Tensor& example = contents.example;
  if (element_count(shape) == 0) return Tensor::zeros(example.dtype(), shape);
  if (contents.kind == Kind::Example && shape == example.shape()) return example.clone();
  Values values(element_count(shape));
  if (contents.kind == Kind::Example) {
    repeat_example(values, example, shape);
    return from_doubles(example.dtype(), shape, values);
  }
  if (contents.kind == Kind::Mask) {
    for (double& value : values) value = random.unit() < contents.high_share ? contents.high : contents.low;
  } else if (is_floating(example.dtype())) {
    draw_floats(values, contents, style, random);
  } else if (!draw_integers(values, contents, shape, high, random)) {
    return std::nullopt;
  }
  if (contents.sorted) {
    const bool from_low = to_doubles(example).front() == contents.low;
    for_each_line(values, shape, last_axis(shape), [&](Values& line) {
      std::ranges::sort(line);
      if (contents.spans_range && from_low) line.front() = contents.low;
      if (contents.spans_range) line.back() = high;
    });
  }
  return from_doubles(example.dtype(), shape, values);
}

}  // namespace npuref::golden
