#pragma once

#include "npuref/core/tensor.h"

// Other programs' arrays, whose elements take whole bytes. Strides count bytes, and may be zero or negative.
namespace npuref {

// Whether the array is row-major with no gaps, and aligned for its elements.
bool is_dense(DType dtype, const Shape& shape, const void* data, std::span<const std::int64_t> strides);

// A dense copy.
Tensor gather(DType dtype, const Shape& shape, const void* data, std::span<const std::int64_t> strides);

// Copies a tensor into an array of its type.
void scatter(const Tensor& tensor, void* data, std::span<const std::int64_t> strides);

}  // namespace npuref
