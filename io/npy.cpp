#include "npuref/io/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "npuref/core/strided.h"
#include "npuref/io/literal.h"
#include "npuref/io/raw.h"
#include "npuref/io/text.h"

namespace npuref::io {
namespace {

constexpr std::size_t kMaxNpyHeaderBytes = 64 << 10;

constexpr auto kDescriptions = std::to_array<std::pair<std::string_view, DType>>({
    {"f8", DType::Float64},
    {"f4", DType::Float32},
    {"f2", DType::Float16},
    {"V2", DType::BFloat16},
    {"f1", DType::Float8E5M2},
    {"V1", DType::UInt8},
    {"i8", DType::Int64},
    {"i4", DType::Int32},
    {"i2", DType::Int16},
    {"i1", DType::Int8},
    {"u8", DType::UInt64},
    {"u4", DType::UInt32},
    {"u2", DType::UInt16},
    {"u1", DType::UInt8},
    {"b1", DType::Bool},
});

DType dtype_of(std::string_view description) {
  for (const auto& [code, dtype] : kDescriptions) {
    if (description.find_first_of("<>|=") == 0 && description.substr(1) == code) return dtype;
  }
  throw Error(fmt::format("its dtype is {}, which no operator uses", excerpt(description)));
}

const Literal& field(const Literal& header, std::string_view key) {
  if (const Literal* value = header.find(key)) return *value;
  throw Error(fmt::format("its header has no '{}'", key));
}

// Where the header's text begins and ends.
std::pair<std::size_t, std::size_t> locate_header(std::string_view file) {
  constexpr std::size_t kLengthAt = kNpyMagic.size() + 2;
  if (!file.starts_with(kNpyMagic) || file.size() < kLengthAt + 4) throw Error("it is not an .npy file");
  const int version = static_cast<unsigned char>(file[kNpyMagic.size()]);
  if (version < 1 || version > 3)
    throw Error(fmt::format("its .npy version is {}; it must be 1 to 3", version));
  const std::size_t begin = kLengthAt + (version == 1 ? 2 : 4);
  std::uint32_t size = 0;
  std::memcpy(&size, file.data() + kLengthAt, begin - kLengthAt);
  if (size > kMaxNpyHeaderBytes) {
    throw Error(fmt::format("its header takes {} bytes; the limit is {}", size, kMaxNpyHeaderBytes));
  }
  if (begin + size > file.size()) throw Error("the file is cut short within its header");
  return {begin, begin + size};
}

Tensor from_fortran_order(const Tensor& stored) {
  const Shape& shape = stored.shape();
  Shape strides;
  for (std::int64_t stride = bit_width(stored.dtype()) / 8; const std::int64_t dim : shape) {
    strides.push_back(std::exchange(stride, stride * dim));
  }
  return gather(stored.dtype(), shape, stored.bytes().data(), strides);
}

Tensor from_big_endian(const Tensor& stored) {
  Tensor swapped = stored.clone();
  const std::span<std::byte> bytes = swapped.mutable_bytes();
  const int width = bit_width(stored.dtype()) / 8;
  for (auto element = bytes.begin(); element != bytes.end(); element += width)
    std::reverse(element, element + width);
  return swapped;
}

}  // namespace

Tensor parse_npy(const Bytes& bytes) {
  const auto [begin, end] = locate_header(bytes.text());
  const Literal header = parse_literal(bytes.text().substr(begin, end - begin));
  const std::string& description = field(header, "descr").string();
  Shape shape;
  for (const Literal& dim : field(header, "shape").sequence()) shape.push_back(dim.integer());
  if (shape.size() > kMaxRank)
    throw Error(fmt::format("its rank is {}; the limit is {}", shape.size(), kMaxRank));

  Tensor tensor = parse_raw(bytes.slice(end), dtype_of(description), shape);
  if (field(header, "fortran_order").integer() != 0 && tensor.size() > 0) tensor = from_fortran_order(tensor);
  return description.starts_with('>') ? from_big_endian(tensor) : tensor;
}

}  // namespace npuref::io
