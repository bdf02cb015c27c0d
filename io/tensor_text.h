#pragma once

#include <span>
#include <string_view>

#include "npuref/core/tensor.h"
#include "npuref/core/veil.h"

namespace npuref::io {

// Any spelling that find_dtype() knows. These functions all throw Error.
DType parse_dtype(std::string_view name);

// "bf16[8,-1,?7168]" or "bf16?[8,64]" in parts. A question mark hides a size that is given, or the rank.
struct TypeText {
  std::string_view dtype;  // may be empty
  Shape dims;
  Veil veil;
};
TypeText split_type(std::string_view text);

// The same as a placeholder, with -1 or [-2] for what is hidden.
Tensor parse_type(std::string_view text);

// The placeholder with one value for each element. Floats are rounded to the dtype; integers must fit it.
Tensor parse_values(const Tensor& placeholder, std::span<const std::string_view> values);

}  // namespace npuref::io
