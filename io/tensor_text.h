#pragma once

#include <span>
#include <string_view>

#include "npuref/core/tensor.h"

namespace npuref::io {

// Any spelling that find_dtype() knows. These functions all throw Error.
DType parse_dtype(std::string_view name);

// "bf16[8,-1,7168]" as a placeholder.
Tensor parse_type(std::string_view text);

// The placeholder with one value for each element. Floats are rounded to the dtype; integers must fit it.
Tensor parse_values(const Tensor& placeholder, std::span<const std::string_view> values);

}  // namespace npuref::io
