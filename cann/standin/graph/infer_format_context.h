// Format functions are never run. These declarations let a file that has one compile.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"

namespace gert {

class InferFormatContext : public InferShapeContext {
 public:
  StorageFormat* GetInputFormat(size_t index);
  StorageFormat* GetRequiredInputFormat(size_t ir_index);
  StorageFormat* GetOptionalInputFormat(size_t ir_index);
  StorageFormat* GetDynamicInputFormat(size_t ir_index, size_t member);
  StorageFormat* GetOutputFormat(size_t index);
  StorageFormat* GetRequiredOutputFormat(size_t ir_index);
  StorageFormat* GetDynamicOutputFormat(size_t ir_index, size_t member);
};

}  // namespace gert
