#pragma once

#include "exe_graph/runtime/compute_node_info.h"

namespace gert {

// A plain `index` counts the tensors supplied; an `ir_index` counts declarations. What is absent is null.
class ExtendedKernelContext {
 public:
  const char* GetNodeName() const;
  const char* GetNodeType() const;
  const char* GetKernelName() const { return GetNodeName(); }
  const char* GetKernelType() const { return GetNodeType(); }
  const RuntimeAttrs* GetAttrs() const;
  const ComputeNodeInfo* GetComputeNodeInfo() const;
  size_t GetComputeNodeInputNum() const;
  size_t GetComputeNodeOutputNum() const;
  const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t ir_index) const;
  const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t ir_index) const;
  const CompileTimeTensorDesc* GetInputDesc(size_t index) const;
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t ir_index) const;
  const CompileTimeTensorDesc* GetRequiredInputDesc(size_t ir_index) const;
  const CompileTimeTensorDesc* GetDynamicInputDesc(size_t ir_index, size_t member) const;
  const CompileTimeTensorDesc* GetOutputDesc(size_t index) const;
};

}  // namespace gert
