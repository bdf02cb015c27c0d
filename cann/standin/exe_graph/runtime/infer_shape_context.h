#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
 public:
  const Shape* GetInputShape(size_t index) const;
  const Shape* GetOptionalInputShape(size_t ir_index) const;
  const Shape* GetRequiredInputShape(size_t ir_index) const;
  const Shape* GetDynamicInputShape(size_t ir_index, size_t member) const;
  const Tensor* GetInputTensor(size_t index) const;
  const Tensor* GetOptionalInputTensor(size_t ir_index) const;
  const Tensor* GetRequiredInputTensor(size_t ir_index) const;
  const Tensor* GetDynamicInputTensor(size_t ir_index, size_t member) const;
  Shape* GetOutputShape(size_t index);
};

}  // namespace gert
