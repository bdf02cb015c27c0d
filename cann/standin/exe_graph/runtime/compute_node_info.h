#pragma once

#include "exe_graph/runtime/runtime_attrs.h"

namespace gert {

// Where the tensors of one declared input or output lie among those supplied.
class AnchorInstanceInfo {
 public:
  AnchorInstanceInfo() = default;
  AnchorInstanceInfo(uint32_t start, uint32_t count) : start_(start), count_(count) {}
  size_t GetInstanceStart() const { return start_; }
  size_t GetInstanceNum() const { return count_; }

 private:
  uint32_t start_ = 0;
  uint32_t count_ = 0;
};

class CompileTimeTensorDesc {
 public:
  ge::DataType GetDataType() const { return dtype_; }
  const StorageFormat& GetFormat() const { return format_; }
  ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }
  ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }
  ExpandDimsType GetExpandDimsType() const { return format_.GetExpandDimsType(); }
  bool IsExist() const { return true; }
  void SetExpandDimsType(const ExpandDimsType& expand) { format_.SetExpandDimsType(expand); }
  void SetDataType(ge::DataType dtype) { dtype_ = dtype; }
  void SetOriginFormat(ge::Format format) { format_.SetOriginFormat(format); }
  void SetStorageFormat(ge::Format format) { format_.SetStorageFormat(format); }

 private:
  ge::DataType dtype_ = ge::DT_UNDEFINED;
  StorageFormat format_;
};

class ComputeNodeInfo {
 public:
  const char* GetNodeName() const;
  const char* GetNodeType() const;
  size_t GetInputsNum() const;
  size_t GetOutputsNum() const;
  size_t GetIrInputsNum() const;
  size_t GetIrOutputsNum() const;
  const AnchorInstanceInfo* GetInputInstanceInfo(size_t ir_index) const;
  const AnchorInstanceInfo* GetOutputInstanceInfo(size_t ir_index) const;
  const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const;
  const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const;
  CompileTimeTensorDesc* MutableInputTdInfo(size_t index) const;
  CompileTimeTensorDesc* MutableOutputTdInfo(size_t index) const;
  const RuntimeAttrs* GetAttrs() const;
};

}  // namespace gert
