#pragma once

#include <span>
#include <vector>

#include "npuref/core/float_format.h"
#include "npuref/core/tensor.h"

namespace npuref {

// Reads values.size() elements from flat index `offset` on. Exact, unless the dtype is wider than the result.
void read_values(const Tensor& tensor, std::int64_t offset, std::span<double> values);
void read_values(const Tensor& tensor, std::int64_t offset, std::span<float> values);
std::vector<double> to_doubles(const Tensor& tensor);

// Rounds and stores elements from flat index `offset` on; for an integer dtype they must be in range.
// Threads may write disjoint ranges at once, even where two 4-bit ranges meet within a byte.
void write_values(Tensor& tensor, std::int64_t offset, std::span<const double> values,
                  Rounding rounding = Rounding::NearestEven);
Tensor from_doubles(DType dtype, Shape shape, const std::vector<double>& values);

// A 4-bit tensor as uint8 of the same shape, one code per byte.
Tensor unpack_nibbles(const Tensor& packed);
void unpack_nibbles(const Tensor& packed, std::span<std::uint8_t> codes);
// The reverse, from any one-byte dtype. Throws Error for a byte above 15.
Tensor pack_nibbles(const Tensor& codes, DType dtype);

}  // namespace npuref
