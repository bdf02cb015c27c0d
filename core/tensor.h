#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/dtype.h"
#include "npuref/core/shape.h"

namespace npuref {

// Bytes that a dense tensor takes; throws Error if that overflows.
std::int64_t byte_size(DType dtype, const Shape& shape);

// A dtype, a shape and (except for a placeholder) dense row-major data. Copies share the data.
class Tensor {
 public:
  Tensor() = default;

  // A type alone, for inference. The shape may hold unknowns.
  static Tensor placeholder(DType dtype, Shape shape);
  // Fresh, uninitialised memory.
  static Tensor allocate(DType dtype, Shape shape);
  static Tensor zeros(DType dtype, Shape shape);
  // The caller's memory, aligned for the element type. It must outlive the tensor, unless `owner` keeps it.
  static Tensor view(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner = {});

  // A rank-1 copy of `values`, which hold elements of `dtype` as they are stored.
  template <class T>
  static Tensor of(DType dtype, const std::vector<T>& values) {
    Tensor tensor =
        allocate(dtype, {static_cast<std::int64_t>(values.size() * sizeof(T) * 8 / bit_width(dtype))});
    if (!values.empty()) std::memcpy(tensor.data_, values.data(), values.size() * sizeof(T));
    return tensor;
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  bool has_data() const { return data_ != nullptr; }
  std::int64_t size() const { return element_count(shape_); }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  // The storage as an array of T; empty for a placeholder.
  template <class T>
  std::span<const T> as() const {
    return {static_cast<const T*>(data_), byte_size_ / sizeof(T)};
  }
  template <class T>
  std::span<T> as_mutable() {
    return {static_cast<T*>(data_), byte_size_ / sizeof(T)};
  }
  std::span<const std::byte> bytes() const { return as<std::byte>(); }
  std::span<std::byte> mutable_bytes() { return as_mutable<std::byte>(); }

  // The same bytes under another type of the same byte size.
  Tensor reinterpreted(DType dtype, Shape shape) const;
  Tensor clone() const;

 private:
  DType dtype_ = DType::Float32;
  Shape shape_;
  void* data_ = nullptr;
  std::size_t byte_size_ = 0;
  std::shared_ptr<const void> owner_;
};

// Whether dtype, shape and every byte agree.
bool identical(const Tensor& a, const Tensor& b);

// "bfloat16[8,-1,7168]", as on the command line.
std::string type_string(DType dtype, const Shape& shape);
inline std::string type_string(const Tensor& tensor) { return type_string(tensor.dtype(), tensor.shape()); }

struct NamedTensor {
  std::string name;
  Tensor tensor;
};
using NamedTensors = std::vector<NamedTensor>;

// The tensor of exactly that name, or null.
const Tensor* find_tensor(const NamedTensors& tensors, std::string_view name);

}  // namespace npuref
