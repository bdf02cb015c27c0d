// The builder that `*_def.cpp` files use to declare an operator's signature.
#pragma once

#include "graph/operator.h"
#include "register/op_impl_registry.h"

#define FUNC_CHECK_SUPPORTED "check_supported"
#define FUNC_OP_SELECT_FORMAT "op_select_format"
#define FUNC_GET_OP_SUPPORT_INFO "get_op_support_info"
#define FUNC_GET_SPECIFIC_INFO "get_op_specific_info"

namespace optiling {

using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);

struct OpCheckFuncHelper {
  template <typename... Args>
  explicit OpCheckFuncHelper(const Args&...) {}
};

}  // namespace optiling

namespace ops {

enum Option { IGNORE = 0, OPTIONAL = 1, REQUIRED = 2, DYNAMIC = 3, VIRTUAL = 4 };
enum class DependScope : uint32_t { ALL, TILING };
enum class FollowType : uint32_t { ALL, DTYPE, FORMAT, SHAPE };
enum class FormatCheckOption : uint32_t { DEFAULT, STRICT };
enum class HcclServerType : uint32_t { AICPU, AICORE, CCU };
enum class CommentSection : uint32_t { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum class ScalarType : uint32_t {
  UINT64,
  INT64,
  UINT32,
  INT32,
  UINT16,
  INT16,
  UINT8,
  INT8,
  FLOAT32,
  FLOAT16
};

struct ScalarVar {
  template <typename T>
  ScalarVar(ScalarType /*type*/, T /*value*/) {}
};

class OpParamDef {
 public:
  explicit OpParamDef(npuref::cann::Entry<npuref::cann::ParamDecl> entry) : entry_(entry) {}

  OpParamDef& ParamType(Option option);
  OpParamDef& DataType(const std::vector<ge::DataType>& column);
  OpParamDef& DataType(std::initializer_list<ge::DataType> column);
  OpParamDef& DataTypeList(const std::vector<ge::DataType>& choices);
  OpParamDef& Format(const std::vector<ge::Format>& column);
  OpParamDef& Format(std::initializer_list<ge::Format> column);
  OpParamDef& FormatList(const std::vector<ge::Format>& choices);
  OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
  OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL);
  OpParamDef& Scalar();
  OpParamDef& OutputShapeDependOnCompute();

  OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
  OpParamDef& UnknownShapeFormat(std::initializer_list<ge::Format>) { return *this; }
  OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
  OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
  OpParamDef& InitValue(uint64_t) { return *this; }
  OpParamDef& InitValue(const ScalarVar&) { return *this; }
  OpParamDef& InitValue(const std::vector<ScalarVar>&) { return *this; }
  OpParamDef& ScalarList() { return *this; }

  OpParamDef& AutoContiguous() { return *this; }
  OpParamDef& IgnoreContiguous() { return *this; }
  NPUREF_IGNORED_SETTER(OpParamDef, Version)
  NPUREF_IGNORED_SETTER(OpParamDef, To)
  NPUREF_IGNORED_SETTER(OpParamDef, Comment)

 private:
  npuref::cann::Entry<npuref::cann::ParamDecl> entry_;
};

class OpAttrDef {
 public:
  explicit OpAttrDef(npuref::cann::AttrBuilder builder) : builder_(builder) {}

  OpAttrDef& AttrType(Option option);
#define NPUREF_ATTR_KIND(Kind, Value) \
  OpAttrDef& Kind() {                 \
    builder_.Kind();                  \
    return *this;                     \
  }                                   \
  OpAttrDef& Kind(Value value) {      \
    builder_.Kind(value);             \
    return *this;                     \
  }
  NPUREF_ATTR_KIND(Int, int64_t)
  NPUREF_ATTR_KIND(Float, float)
  NPUREF_ATTR_KIND(Bool, bool)
  NPUREF_ATTR_KIND(String, const char*)
  NPUREF_ATTR_KIND(ListInt, const std::vector<int64_t>&)
  NPUREF_ATTR_KIND(ListFloat, const std::vector<float>&)
  NPUREF_ATTR_KIND(ListBool, const std::vector<bool>&)
  NPUREF_ATTR_KIND(ListListInt, const std::vector<std::vector<int64_t>>&)
#undef NPUREF_ATTR_KIND
  NPUREF_IGNORED_SETTER(OpAttrDef, Version)
  NPUREF_IGNORED_SETTER(OpAttrDef, Comment)

 private:
  npuref::cann::AttrBuilder builder_;
};

class OpAICoreConfig {
 public:
  OpAICoreConfig();
  OpAICoreConfig(const char* soc);
  OpAICoreConfig(const OpAICoreConfig& other);
  OpAICoreConfig& operator=(const OpAICoreConfig& other);
  ~OpAICoreConfig();

  OpParamDef& Input(const char* name);
  OpParamDef& Output(const char* name);
  OpAICoreConfig& DynamicShapeSupportFlag(bool supported);
  OpAICoreConfig& DynamicRankSupportFlag(bool supported);
  OpAICoreConfig& DynamicCompileStaticFlag(bool) { return *this; }
  OpAICoreConfig& DynamicFormatFlag(bool) { return *this; }
  OpAICoreConfig& NeedCheckSupportFlag(bool) { return *this; }
  OpAICoreConfig& PrecisionReduceFlag(bool) { return *this; }
  OpAICoreConfig& ExtendCfgInfo(const char*, const char*) { return *this; }

 private:
  friend class OpAICoreDef;
  npuref::cann::Chip* chip_;
};

class OpAICoreDef {
 public:
  explicit OpAICoreDef(npuref::cann::Definition* definition) : definition_(definition) {}

  OpAICoreDef& AddConfig(const char* soc);
  OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config);
  optiling::OP_CHECK_FUNC GetCheckSupport() const { return nullptr; }
  optiling::OP_CHECK_FUNC GetOpSelectFormat() const { return nullptr; }
  NPUREF_IGNORED_SETTER(OpAICoreDef, SetTiling)
  NPUREF_IGNORED_SETTER(OpAICoreDef, SetCheckSupport)
  NPUREF_IGNORED_SETTER(OpAICoreDef, SetOpSelectFormat)
  NPUREF_IGNORED_SETTER(OpAICoreDef, SetOpSupportInfo)
  NPUREF_IGNORED_SETTER(OpAICoreDef, SetOpSpecInfo)
  NPUREF_IGNORED_SETTER(OpAICoreDef, SetParamGeneralize)
  NPUREF_IGNORED_SETTER(OpAICoreDef, LaunchWithZeroEleOutputTensors)

 private:
  npuref::cann::Definition* definition_;
};

class OpAICPUDef {
 public:
  NPUREF_IGNORED_SETTER(OpAICPUDef, Engine)
  NPUREF_IGNORED_SETTER(OpAICPUDef, FlagPartial)
  NPUREF_IGNORED_SETTER(OpAICPUDef, FlagAsync)
  NPUREF_IGNORED_SETTER(OpAICPUDef, ComputeCost)
  NPUREF_IGNORED_SETTER(OpAICPUDef, OpKernelLib)
  NPUREF_IGNORED_SETTER(OpAICPUDef, KernelSo)
  NPUREF_IGNORED_SETTER(OpAICPUDef, FunctionName)
  NPUREF_IGNORED_SETTER(OpAICPUDef, UserDefined)
  NPUREF_IGNORED_SETTER(OpAICPUDef, ExtendCfgInfo)
};

using OpHostCPUDef = OpAICPUDef;

class OpMC2Def {
 public:
  OpMC2Def& HcclGroup(const char*) { return *this; }
  OpMC2Def& HcclGroup(std::initializer_list<const char*>) { return *this; }
  OpMC2Def& HcclGroup(const std::vector<const char*>&) { return *this; }
  NPUREF_IGNORED_SETTER(OpMC2Def, HcclServerType)
};

class OpDef {
 public:
  explicit OpDef(const char* type);

  OpParamDef& Input(const char* name);
  OpParamDef& Output(const char* name);
  OpAttrDef& Attr(const char* name);
  OpDef& SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function);
  OpDef& SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function);
  OpDef& SetInferShapeRange(gert::OpImplRegisterV2::InferShapeRangeKernelFunc function);
  OpAICoreDef& AICore() { return aicore_; }
  OpAICPUDef& AICPU() { return aicpu_; }
  OpHostCPUDef& HostCPU() { return aicpu_; }
  OpMC2Def& MC2() { return mc2_; }
  NPUREF_IGNORED_SETTER(OpDef, FormatMatchMode)
  NPUREF_IGNORED_SETTER(OpDef, EnableFallBack)
  NPUREF_IGNORED_SETTER(OpDef, Comment)

 private:
  npuref::cann::Definition* definition_;
  OpAICoreDef aicore_;
  OpAICPUDef aicpu_;
  OpMC2Def mc2_;
};

}  // namespace ops
