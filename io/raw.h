#pragma once

#include "npuref/core/tensor.h"
#include "npuref/io/mapped_file.h"

namespace npuref::io {

// Row-major bytes as a tensor: a view, or a copy if they are misaligned. Throws Error unless the size is
// right.
Tensor parse_raw(const Bytes& bytes, DType dtype, const Shape& shape);

// Whether each byte could be one 4-bit code.
bool holds_nibbles(std::span<const std::byte> bytes);

// A port's raw output, typed as the placeholder. The wrong size is the port's fault and no error of ours, so
// such a file comes back as a flat tensor; a longer one as bytes, which io/forms.h may still read.
Tensor parse_raw_output(const Bytes& bytes, const Tensor& placeholder);

}  // namespace npuref::io
