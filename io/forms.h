#pragma once

#include <optional>
#include <string>

#include "npuref/core/tensor.h"

// The forms in which people save a tensor when their tools lack its type.
namespace npuref::io {

struct Reading {
  Tensor tensor;
  std::string form;  // how it was saved, as in "widened to float32"; empty for npuref's own forms
};

enum class Padding { Refused, Allowed };

// `saved` as a tensor of that type, if no value must be changed or guessed for it. It may be
//  - widened, such as bfloat16 in float32;
//  - integer codes or bytes, 4-bit ones packed or one to a byte;
//  - flat, or with neighbouring dims merged or split;
//  - flat bytes with padding after them.
std::optional<Reading> read_as(const Tensor& saved, DType dtype, const Shape& shape, Padding padding);

// The same, but throws Error that says what differs.
Reading retype(const Tensor& saved, DType dtype, const Shape& shape, Padding padding = Padding::Refused);

}  // namespace npuref::io
