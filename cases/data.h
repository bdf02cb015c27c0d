#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "npuref/cases/choices.h"
#include "npuref/core/tensor.h"

namespace npuref::cases {

// Kinds of data, each aimed at a kind of fault; the simplest to read come first.
enum class Pattern {
  Ones,
  Integers,    // small, so that every sum is exact
  Normal,      // unit scale, as in a real model
  Positive,    // errors add up instead of cancelling
  Cancelling,  // large terms whose sum is small
  Ties,        // results half way between two representable values
  Sparse,      // mostly zeros, so that one lost term shows in a long sum
  Wide,        // magnitudes over many binades
  Huge,
  Tiny,     // subnormals included
  Special,  // infinities, NaN and signed zeros among ordinary values
  Codes,    // any bit pattern that the operator defines
};

inline constexpr auto kPatternNames = std::to_array<std::string_view>(
    {"data: ones", "data: integers", "data: normal", "data: positive", "data: cancelling", "data: ties",
     "data: sparse", "data: wide range", "data: huge", "data: subnormal", "data: infinities and NaN",
     "data: all codes"});

// Binary exponents that the Wide, Huge, Tiny and Codes patterns keep within.
struct ExponentRange {
  int low;
  int high;
};

// All of a float dtype's, subnormals included.
ExponentRange full_range(DType dtype);

// About normal, with deviation 1. It calls no maths library, whose last bits differ between platforms.
double bell(Random& random);

// The pattern for one of a case's independent parts, such as a row or a block. Past Normal, half of the parts
// take any of the harder patterns: a fault that needs a rare shape and one kind of data is then met far more
// often.
Pattern pattern_of_part(Pattern whole, Random& random);

// One value of the pattern. Cancelling and Ties depend on the operator, which arranges these values further.
double draw_value(Pattern pattern, Random& random, ExponentRange range);

// A tensor of the placeholder's type, whose element i is value_at(i), asked for in order and rounded to the
// dtype.
Tensor generate(const Tensor& placeholder, const std::function<double(std::int64_t)>& value_at);
Tensor generate(const Tensor& placeholder, Pattern pattern, Random& random, ExponentRange range);

}  // namespace npuref::cases
