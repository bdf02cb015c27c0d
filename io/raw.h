#pragma once

#include "npuref/core/tensor.h"
#include "npuref/io/mapped_file.h"

namespace npuref::io {

// Row-major bytes as a tensor: a view, or a copy if they are misaligned. Throws Error unless the size is
// right.
Tensor parse_raw(const Bytes& bytes, DType dtype, const Shape& shape);

// Gives a type to bytes or integer codes. A 4-bit type may be packed or take one code per byte.
Tensor retype(const Tensor& codes, DType dtype, const Shape& shape);

// A port's raw output, typed as the placeholder. The wrong size is the port's fault and no error of ours, so
// such a file comes back as a flat tensor, which cannot pass.
Tensor parse_raw_output(const Bytes& bytes, const Tensor& placeholder);

}  // namespace npuref::io
