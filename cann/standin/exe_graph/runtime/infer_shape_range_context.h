#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "exe_graph/runtime/range.h"

namespace gert {

// A range gives the least and the greatest of each dim. A greatest of -1 means that there is no bound.
class InferShapeRangeContext : public ExtendedKernelContext {
 public:
  const Range<Shape>* GetInputShapeRange(size_t index) const;
  const Range<Shape>* GetOptionalInputShapeRange(size_t ir_index) const;
  const Range<Shape>* GetRequiredInputShapeRange(size_t ir_index) const;
  const Range<Shape>* GetDynamicInputShapeRange(size_t ir_index, size_t member) const;
  const TensorRange* GetInputTensorRange(size_t index) const;
  const TensorRange* GetOptionalInputTensorRange(size_t ir_index) const;
  const TensorRange* GetRequiredInputTensorRange(size_t ir_index) const;
  const TensorRange* GetDynamicInputTensorRange(size_t ir_index, size_t member) const;
  Range<Shape>* GetOutputShapeRange(size_t index);
};

}  // namespace gert
