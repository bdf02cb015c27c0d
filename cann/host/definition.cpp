// Records what `*_def.cpp` files declare.
#include "lists.h"
#include "register/op_def_registry.h"

namespace npuref::cann {
namespace {

Support support(bool supported) { return supported ? Support::kOn : Support::kOff; }

}  // namespace
}  // namespace npuref::cann

namespace ops {

namespace cann = npuref::cann;

OpParamDef& OpParamDef::ParamType(Option option) {
  cann::at(entry_).presence = option == REQUIRED  ? cann::Presence::kRequired
                              : option == DYNAMIC ? cann::Presence::kDynamic
                                                  : cann::Presence::kOptional;
  return *this;
}

OpParamDef& OpParamDef::DataType(const std::vector<ge::DataType>& column) {
  cann::at(entry_).dtypes.assign(column.begin(), column.end());
  return *this;
}

OpParamDef& OpParamDef::Format(const std::vector<ge::Format>& column) {
  cann::at(entry_).formats.assign(column.begin(), column.end());
  return *this;
}

OpParamDef& OpParamDef::DataType(std::initializer_list<ge::DataType> column) {
  return DataType(std::vector<ge::DataType>(column));
}
OpParamDef& OpParamDef::Format(std::initializer_list<ge::Format> column) {
  return Format(std::vector<ge::Format>(column));
}

OpParamDef& OpParamDef::DataTypeList(const std::vector<ge::DataType>& choices) {
  cann::at(entry_).free_dtypes = true;
  return DataType(choices);
}

OpParamDef& OpParamDef::FormatList(const std::vector<ge::Format>& choices) { return Format(choices); }

OpParamDef& OpParamDef::ValueDepend(Option option, DependScope scope) {
  cann::at(entry_).value_dependent =
      (option == REQUIRED || option == OPTIONAL) && scope != DependScope::TILING;
  cann::at(entry_).always_constant = option == REQUIRED;
  return *this;
}

OpParamDef& OpParamDef::Follow(const char* input, FollowType what) {
  if (what == FollowType::ALL || what == FollowType::DTYPE) cann::at(entry_).dtype_follows = input;
  return *this;
}

OpParamDef& OpParamDef::Scalar() {
  cann::at(entry_).scalar = true;
  return *this;
}

OpParamDef& OpParamDef::OutputShapeDependOnCompute() {
  cann::at(entry_).sized_by_kernel = true;
  return *this;
}

OpAttrDef& OpAttrDef::AttrType(Option option) {
  builder_.set_required(option == REQUIRED);
  return *this;
}

OpAICoreConfig::OpAICoreConfig() : chip_(new cann::Chip) {}
OpAICoreConfig::OpAICoreConfig(const char* /*soc*/) : OpAICoreConfig() {
  DynamicShapeSupportFlag(true).DynamicRankSupportFlag(true);
}
OpAICoreConfig::OpAICoreConfig(const OpAICoreConfig& other) : chip_(new cann::Chip(*other.chip_)) {}
OpAICoreConfig::~OpAICoreConfig() { delete chip_; }

OpAICoreConfig& OpAICoreConfig::operator=(const OpAICoreConfig& other) {
  if (this != &other) *chip_ = *other.chip_;
  return *this;
}

OpParamDef& OpAICoreConfig::Input(const char* name) {
  return cann::keep<OpParamDef>(cann::named(chip_->inputs, name));
}
OpParamDef& OpAICoreConfig::Output(const char* name) {
  return cann::keep<OpParamDef>(cann::named(chip_->outputs, name));
}

OpAICoreConfig& OpAICoreConfig::DynamicShapeSupportFlag(bool supported) {
  chip_->dynamic_shape = cann::support(supported);
  return *this;
}

OpAICoreConfig& OpAICoreConfig::DynamicRankSupportFlag(bool supported) {
  chip_->dynamic_rank = cann::support(supported);
  return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc) { return AddConfig(soc, OpAICoreConfig(soc)); }

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, const OpAICoreConfig& config) {
  definition_->chips.emplace_back(*config.chip_).soc = soc;
  return *this;
}

OpDef::OpDef(const char* type) : definition_(&cann::keep<cann::Definition>()), aicore_(definition_) {
  definition_->name = type;
}

OpParamDef& OpDef::Input(const char* name) {
  return cann::keep<OpParamDef>(cann::named(definition_->inputs, name));
}
OpParamDef& OpDef::Output(const char* name) {
  return cann::keep<OpParamDef>(cann::named(definition_->outputs, name));
}

OpAttrDef& OpDef::Attr(const char* name) {
  return cann::keep<OpAttrDef>(cann::AttrBuilder(cann::named(definition_->attrs, name)));
}

OpDef& OpDef::SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function) {
  gert::OpImplRegisterV2(definition_->name.c_str(), "", 0).InferShape(function);
  return *this;
}

OpDef& OpDef::SetInferShapeRange(gert::OpImplRegisterV2::InferShapeRangeKernelFunc function) {
  gert::OpImplRegisterV2(definition_->name.c_str(), "", 0).InferShapeRange(function);
  return *this;
}

OpDef& OpDef::SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function) {
  gert::OpImplRegisterV2(definition_->name.c_str(), "", 0).InferDataType(function);
  return *this;
}

}  // namespace ops
