#include "npuref/core/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/core/memory.h"

namespace npuref {

std::int64_t byte_size(DType dtype, const Shape& shape) {
  const std::int64_t count = element_count(shape);
  const int bits = bit_width(dtype);
  if (bits == 4) return ceil_div(count, 2);
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(count, bits / 8, &bytes)) {
    throw Error(type_string(dtype, shape) + " takes more than 2^63 - 1 bytes");
  }
  return bytes;
}

Tensor Tensor::placeholder(DType dtype, Shape shape) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = std::move(shape);
  return tensor;
}

Tensor Tensor::allocate(DType dtype, Shape shape) {
  std::shared_ptr<void> memory = allocate_bytes(byte_size(dtype, shape));
  const void* data = memory.get();
  return view(dtype, std::move(shape), data, std::move(memory));
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor = allocate(dtype, std::move(shape));
  std::memset(tensor.data_, 0, tensor.byte_size_);
  return tensor;
}

Tensor Tensor::view(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner) {
  Tensor tensor = placeholder(dtype, std::move(shape));
  tensor.byte_size_ = byte_size(dtype, tensor.shape_);
  // Frameworks give empty tensors a null pointer, which here would mean a placeholder.
  static constexpr std::max_align_t kNoElements{};
  if (tensor.byte_size_ == 0) data = &kNoElements;
  if (data == nullptr) throw Error(type_string(tensor) + " has a null data pointer");
  if (reinterpret_cast<std::uintptr_t>(data) % ceil_div(bit_width(dtype), 8) != 0) {
    throw Error(type_string(tensor) + " has data that is not aligned for its element type");
  }
  tensor.data_ = const_cast<void*>(data);
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::reinterpreted(DType dtype, Shape shape) const {
  if (static_cast<std::size_t>(byte_size(dtype, shape)) != byte_size_) {
    throw Error(fmt::format("{} has {} bytes, but {} takes {}", type_string(*this), byte_size_,
                            type_string(dtype, shape), byte_size(dtype, shape)));
  }
  return view(dtype, std::move(shape), data_, owner_);
}

Tensor Tensor::clone() const {
  if (!has_data()) return *this;
  Tensor copy = allocate(dtype_, shape_);
  std::memcpy(copy.data_, data_, byte_size_);
  return copy;
}

bool identical(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && std::ranges::equal(a.as<char>(), b.as<char>());
}

std::string type_string(DType dtype, const Shape& shape) {
  return fmt::format("{}[{}]", to_string(dtype), fmt::join(shape, ","));
}

const Tensor* find_tensor(const NamedTensors& tensors, std::string_view name) {
  for (const NamedTensor& entry : tensors) {
    if (entry.name == name) return &entry.tensor;
  }
  return nullptr;
}

}  // namespace npuref
