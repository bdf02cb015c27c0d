#include "npuref/io/raw.h"

#include <fmt/format.h>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"

namespace npuref::io {
namespace {

std::int64_t element_bytes(DType dtype) { return ceil_div(bit_width(dtype), 8); }

bool is_unpacked(std::int64_t size, DType dtype, const Shape& shape) {
  return bit_width(dtype) == 4 && size == element_count(shape);
}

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

Tensor retype(const Tensor& codes, DType dtype, const Shape& shape) {
  const bool holds_codes =
      codes.dtype() == DType::UInt8 ||
      (!is_floating(codes.dtype()) && is_floating(dtype) && bit_width(codes.dtype()) <= 16 &&
       element_bytes(codes.dtype()) == element_bytes(dtype));
  const bool other_shape = codes.shape().size() > 1 && codes.shape() != shape &&
                           element_bytes(codes.dtype()) == element_bytes(dtype) && bit_width(dtype) != 4;
  if ((codes.dtype() != dtype && !holds_codes) || other_shape) {
    throw Error(fmt::format("it holds {}, not {}", type_string(codes), type_string(dtype, shape)));
  }
  if (bit_width(codes.dtype()) == 8 && codes.size() > 1 && is_unpacked(codes.size(), dtype, shape)) {
    return pack_nibbles(codes.reinterpreted(DType::UInt8, shape), dtype);
  }
  return parse_raw({codes.bytes(), codes.owner()}, dtype, shape);
}

Tensor parse_raw_output(const Bytes& bytes, const Tensor& placeholder) {
  const DType dtype = placeholder.dtype();
  const Shape& shape = placeholder.shape();
  const std::int64_t size = std::ssize(bytes.data);
  if (size == byte_size(dtype, shape)) return parse_raw(bytes, dtype, shape);
  if (is_unpacked(size, dtype, shape)) return parse_raw(bytes, DType::UInt8, shape);
  if (bit_width(dtype) == 4) return parse_raw(bytes, dtype, {2 * size});
  if (size % element_bytes(dtype) != 0) return parse_raw(bytes, DType::UInt8, {size});
  return parse_raw(bytes, dtype, {size / element_bytes(dtype)});
}

}  // namespace npuref::io
