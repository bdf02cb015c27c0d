// Tiling is never run. These declarations let headers that mix tiling with shape helpers compile.
#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "platform/platform_infos_def.h"

namespace gert {

class TilingData {
 public:
  void* GetData();
  size_t GetCapacity() const;
  size_t GetDataSize() const;
  void SetDataSize(size_t size);
  template <typename T>
  ge::graphStatus Append(const T& /*value*/, size_t /*count*/ = 1) {
    return ge::GRAPH_FAILED;
  }
};

class TilingParseContext : public ExtendedKernelContext {
 public:
  const char* GetCompiledJson() const;
  fe::PlatFormInfos* GetPlatformInfo() const;
  template <typename T>
  T* GetCompiledInfo() {
    return nullptr;
  }
};

class TilingContext : public ExtendedKernelContext {
 public:
  const StorageShape* GetInputShape(size_t index) const;
  const StorageShape* GetOptionalInputShape(size_t ir_index) const;
  const StorageShape* GetRequiredInputShape(size_t ir_index) const;
  const StorageShape* GetDynamicInputShape(size_t ir_index, size_t member) const;
  const StorageShape* GetOutputShape(size_t index) const;
  const Tensor* GetInputTensor(size_t index) const;
  const Tensor* GetOptionalInputTensor(size_t ir_index) const;
  const Tensor* GetRequiredInputTensor(size_t ir_index) const;
  const Tensor* GetDynamicInputTensor(size_t ir_index, size_t member) const;
  fe::PlatFormInfos* GetPlatformInfo() const;
  TilingData* GetRawTilingData();
  size_t* GetWorkspaceSizes(size_t count);
  size_t GetWorkspaceNum() const;
  uint64_t GetTilingKey() const;
  uint32_t GetBlockDim() const;
  ge::graphStatus SetTilingKey(uint64_t key);
  ge::graphStatus SetBlockDim(uint32_t blocks);
  ge::graphStatus SetScheduleMode(uint32_t mode);
  ge::graphStatus SetLocalMemorySize(uint32_t bytes);
  const void* GetCompileInfo() const;
  template <typename T>
  const T* GetCompileInfo() const {
    return nullptr;
  }
  template <typename T>
  T* GetTilingData() {
    return nullptr;
  }
};

}  // namespace gert
