#pragma once

#include <dlpack/dlpack.h>

#include "npuref/core/output_memory.h"
#include "npuref/core/tensor.h"

namespace npuref {

// A caller's DLTensor, checked, and with its description copied.
class DlpackTensor {
 public:
  // Throws Error for what is malformed, or not in host memory.
  explicit DlpackTensor(const DLTensor& tensor);

  Tensor placeholder() const { return Tensor::placeholder(dtype_, shape_); }
  // A view, or a dense copy of strided data; a placeholder if there is no data.
  Tensor read() const;
  // A view, or memory to compute in before write() puts the result in place.
  Tensor target() const;
  void write(const Tensor& target) const;
  OutputMemory memory(std::string_view name) const;

 private:
  bool dense() const;

  DType dtype_;
  Shape shape_;
  Shape strides_;  // in bytes; none for FP4, which is dense
  std::byte* data_ = nullptr;
};

// A dense description with no data, whose shape lives in `shape`.
DLTensor to_dlpack(DType dtype, Shape& shape);

}  // namespace npuref
