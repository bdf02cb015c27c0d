#pragma once

#include "npuref/golden/python_golden.h"

// TTK flattens tensors before it compares them, so goldens take liberties with shapes that are no faults.
namespace npuref::shape_check {

enum class Likeness {
  Same,       // or one element at another rank, or the same bits packed another way
  OnesApart,  // the same but for dims of 1
  Flattened,  // as many elements, with dims merged or at another rank
  Different,
};

// `dtype` is that of the inferred tensor. An unknown dim matches any.
Likeness likeness(const Shape& inferred, std::int32_t dtype, const golden::Array& realized);

// Whether the golden may have computed in that dtype, and left the rounding to TTK.
bool is_widened(std::int32_t inferred, std::int32_t realized);

// Whether `shape` broadcasts to `target`.
bool fits_into(const Shape& shape, const Shape& target);

}  // namespace npuref::shape_check
