#pragma once

#include "exe_graph/runtime/base_type.h"
#include "exe_graph/runtime/infer_datatype_context.h"
#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/infer_shape_range_context.h"
#include "exe_graph/runtime/tiling_context.h"
#include "graph/compiler_def.h"
#include "graph/infer_format_context.h"
#include "npuref_declare.h"

namespace gert {

enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
 public:
  using InferShapeKernelFunc = ge::graphStatus (*)(InferShapeContext*);
  using InferDataTypeKernelFunc = ge::graphStatus (*)(InferDataTypeContext*);
  using InferShapeRangeKernelFunc = ge::graphStatus (*)(InferShapeRangeContext*);

  explicit OpImplRegisterV2(const char* type, const char* file = __builtin_FILE(),
                            int line = __builtin_LINE());

  OpImplRegisterV2& InferShape(InferShapeKernelFunc function);
  OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function);
  OpImplRegisterV2& InferShapeRange(InferShapeRangeKernelFunc function);
  OpImplRegisterV2& OutputShapeDependOnCompute(std::initializer_list<int32_t> ir_indexes);
  OpImplRegisterV2& InferOutDataTypeSameWithFirstInput();
  OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> ir_indexes);

  OpImplRegisterV2& PrivateAttr(const char* name);
  OpImplRegisterV2& PrivateAttr(const char* name, int64_t value);
  OpImplRegisterV2& PrivateAttr(const char* name, float value);
  OpImplRegisterV2& PrivateAttr(const char* name, bool value);
  OpImplRegisterV2& PrivateAttr(const char* name, const char* value);
  OpImplRegisterV2& PrivateAttr(const char* name, const std::vector<int64_t>& value);
  OpImplRegisterV2& PrivateAttr(const char* name, const std::vector<float>& value);

  OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t>,
                                               std::initializer_list<int32_t> = {}) {
    return *this;
  }

  OpImplRegisterV2& HostInputs(std::initializer_list<int32_t>) { return *this; }
  OpImplRegisterV2& NullableOutputs(std::initializer_list<int32_t>) { return *this; }
  template <typename CompileInfo, typename Function>
  OpImplRegisterV2& TilingParse(const Function&) {
    return *this;
  }
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, Tiling)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, GenSimplifiedKey)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, InferFormat)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, InferSymbolShape)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, OpExecuteFunc)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, Op2StageExecuteFuncs)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, CalcOpParam)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, GenerateTask)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, CheckSupport)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, OpSelectFormat)
  NPUREF_IGNORED_SETTER(OpImplRegisterV2, ExceptionDumpParseFunc)

 private:
  size_t index_;
};

using OpImplKernelRegistry = OpImplRegisterV2;

}  // namespace gert

#define IMPL_OP(type) \
  [[maybe_unused]] static ::gert::OpImplRegisterV2 NPUREF_UNIQUE(npuref_op_) = ::gert::OpImplRegisterV2(#type)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
#define IMPL_OP_DEFAULT() IMPL_OP(DefaultImpl)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
