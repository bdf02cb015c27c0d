#include "npuref/io/raw.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"

namespace npuref::io {
namespace {

std::int64_t element_bytes(DType dtype) { return ceil_div(bit_width(dtype), 8); }

}  // namespace

Tensor parse_raw(const Bytes& bytes, DType dtype, const Shape& shape) {
  if (std::ssize(bytes.data) != byte_size(dtype, shape)) {
    throw Error(fmt::format("it has {} bytes, but {} takes {}", bytes.data.size(), type_string(dtype, shape),
                            byte_size(dtype, shape)));
  }
  if (bytes.data.empty() || reinterpret_cast<std::uintptr_t>(bytes.data.data()) % element_bytes(dtype) == 0) {
    return Tensor::view(dtype, shape, bytes.data.data(), bytes.owner);
  }
  Tensor copy = Tensor::allocate(dtype, shape);
  std::memcpy(copy.mutable_bytes().data(), bytes.data.data(), bytes.data.size());
  return copy;
}

bool holds_nibbles(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes, [](std::byte code) { return code <= std::byte{15}; });
}

Tensor parse_raw_output(const Bytes& bytes, const Tensor& placeholder) {
  const DType dtype = placeholder.dtype();
  const Shape& shape = placeholder.shape();
  const std::int64_t size = std::ssize(bytes.data);
  if (size == byte_size(dtype, shape)) return parse_raw(bytes, dtype, shape);
  if (bit_width(dtype) == 4 && size == placeholder.size() && holds_nibbles(bytes.data)) {
    return parse_raw(bytes, DType::UInt8, shape);
  }
  if (size > byte_size(dtype, shape)) return parse_raw(bytes, DType::UInt8, {size});
  if (bit_width(dtype) == 4) return parse_raw(bytes, dtype, {2 * size});
  if (size % element_bytes(dtype) != 0) return parse_raw(bytes, DType::UInt8, {size});
  return parse_raw(bytes, dtype, {size / element_bytes(dtype)});
}

}  // namespace npuref::io
