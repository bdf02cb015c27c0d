#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "exe_graph/runtime/range.h"

namespace gert {

// Range functions compile and register, but npuref does not call them: no range is ever present.
class InferShapeRangeContext : public ExtendedKernelContext {
 public:
  const Range<Shape>* GetInputShapeRange(size_t) const { return nullptr; }
  const Range<Shape>* GetOptionalInputShapeRange(size_t) const { return nullptr; }
  const Range<Shape>* GetRequiredInputShapeRange(size_t) const { return nullptr; }
  const Range<Shape>* GetDynamicInputShapeRange(size_t, size_t) const { return nullptr; }
  const TensorRange* GetInputTensorRange(size_t) const { return nullptr; }
  const TensorRange* GetOptionalInputTensorRange(size_t) const { return nullptr; }
  const TensorRange* GetRequiredInputTensorRange(size_t) const { return nullptr; }
  const TensorRange* GetDynamicInputTensorRange(size_t, size_t) const { return nullptr; }
  Range<Shape>* GetOutputShapeRange(size_t) { return nullptr; }
};

}  // namespace gert
