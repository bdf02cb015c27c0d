#pragma once

#include <span>

#include "npuref/core/float_format.h"
#include "npuref/judge/zoo/zoo.h"

// How a port adds up and stores values: the freedoms and the faults that the weighted-sum operators share.
namespace npuref::zoo {

using Floats = std::vector<float>;

enum class Order { Sequential, Reversed, Pairwise, Lanes, Chunked, SortedByValue, LargestFirst, Float64 };

enum class Slip {
  None,
  NarrowSum,
  NarrowProducts,
  NarrowPartials,
  NarrowWeights,
  SumOf16Bits,
  SkipsZeroWeights,
  OddTermLost,
  Truncated,
  DoubleRounded,
  FlushedOutput,
  Saturated,
  ColumnTail,
  RowTail,
  StaleRow,
  ShortOffsets,
  FirstRows,
  ManyWideRows,
};

struct Style {
  Order order = Order::Sequential;
  bool fused = false;
  Slip slip = Slip::None;
};

struct NamedStyle {
  std::string_view name;
  Kind kind;
  Style style;
  std::string_view cause;
};

// Every order of summation, and then every slip.
std::span<const NamedStyle> styles();

// One of an operator's own faults, as its port numbers them.
template <class Fault>
struct NamedFault {
  Fault fault;
  Kind kind;
  std::string_view name;
  std::string_view cause;
  Soc only_on = Soc::Any;
};

template <class Fault>
Specimen specimen(std::string_view name, Kind kind, NamedTensors (*port)(const Call&, const Style&, Fault),
                  const Style& style, Fault fault, std::string_view cause, Soc only_on = Soc::Any) {
  return {std::string(name), kind, [=](const Call& call) { return port(call, style, fault); }, only_on,
          cause};
}

Floats floats_of(const Tensor& tensor);

inline float narrow(const FloatFormat& format, float value, Rounding rounding = Rounding::NearestEven) {
  return static_cast<float>(format.round(value, rounding));
}

// The sum of weights[i] * values[i]. A slip narrows to the 16-bit `dtype`, or to float16 for float32.
float dot(const Style& style, DType dtype, std::span<const float> weights, std::span<const float> values);

// Rounds the values into an output tensor, whose last dim is the columns.
Tensor store(const Style& style, DType dtype, const Shape& shape, const Floats& values,
             Rounding rounding = Rounding::NearestEven);

// e^x and ln x as hardware with only base 2 gets them.
float exp_by_exp2(float x);
float log_by_log2(float x);

// The value with all but its leading `bits` fraction bits cut off, as from a fast approximation.
float coarse(float value, int bits);

}  // namespace npuref::zoo
