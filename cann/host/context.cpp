// The getters of the contexts. They all look at the one call in progress.
#include "host.h"

namespace npuref::cann {
namespace {

constexpr size_t kAbsent = std::numeric_limits<size_t>::max();

uint64_t bit(size_t index) { return uint64_t{1} << std::min<size_t>(index, 63); }

InputSlot* input_at(size_t index) {
  if (index < frame->inputs.size()) return &frame->inputs[index];
  if (index != kAbsent) trace->missed_input = true;
  return nullptr;
}

OutputSlot* output_at(size_t index) {
  if (index < frame->outputs.size()) return &frame->outputs[index];
  trace->missed_output = true;
  return nullptr;
}

const gert::AnchorInstanceInfo* input_anchor(size_t ir_index) {
  if (ir_index < frame->input_anchors.size()) return &frame->input_anchors[ir_index];
  trace->missed_input = true;
  return nullptr;
}

size_t flat_index(size_t ir_index, size_t member = 0) {
  const gert::AnchorInstanceInfo* anchor = input_anchor(ir_index);
  return anchor != nullptr && member < anchor->GetInstanceNum() ? anchor->GetInstanceStart() + member
                                                                : kAbsent;
}

void note_data_read(const gert::TensorData* data) {
  for (size_t i = 0; frame != nullptr && i < frame->inputs.size(); ++i) {
    if (&frame->inputs[i].tensor->GetTensorData() == data)
      trace->data_read |= bit(frame->query.inputs[i].declaration);
  }
}

const gert::Tensor* tensor_at(size_t index, CodeAddress caller) {
  if (const InputSlot* input = input_at(index)) return input->tensor;
  if (index != frame->inputs.size()) return nullptr;
  trace->past_inputs = caller;
  return frame->stray_input;
}

const gert::RuntimeAttrs kAttrs;
const gert::ComputeNodeInfo kNode;

}  // namespace
}  // namespace npuref::cann

namespace gert {

namespace cann = npuref::cann;

TensorAddress TensorData::GetAddr() const {
  cann::note_data_read(this);
  return address_;
}

size_t RuntimeAttrs::GetAttrNum() const { return cann::frame->attrs.size(); }

const void* RuntimeAttrs::bytes(size_t index) const {
  cann::trace->attrs_read |= cann::bit(index);
  return index < GetAttrNum() ? cann::frame->attrs[index] : nullptr;
}

const char* ComputeNodeInfo::GetNodeName() const { return cann::frame->query.op.c_str(); }
const char* ComputeNodeInfo::GetNodeType() const { return GetNodeName(); }
size_t ComputeNodeInfo::GetInputsNum() const { return cann::frame->inputs.size(); }
size_t ComputeNodeInfo::GetOutputsNum() const { return cann::frame->outputs.size(); }
size_t ComputeNodeInfo::GetIrInputsNum() const { return cann::frame->input_anchors.size(); }
size_t ComputeNodeInfo::GetIrOutputsNum() const { return cann::frame->output_anchors.size(); }
const RuntimeAttrs* ComputeNodeInfo::GetAttrs() const { return &cann::kAttrs; }

const AnchorInstanceInfo* ComputeNodeInfo::GetInputInstanceInfo(size_t ir_index) const {
  return cann::input_anchor(ir_index);
}

const AnchorInstanceInfo* ComputeNodeInfo::GetOutputInstanceInfo(size_t ir_index) const {
  return ir_index < GetIrOutputsNum() ? &cann::frame->output_anchors[ir_index] : nullptr;
}

CompileTimeTensorDesc* ComputeNodeInfo::MutableInputTdInfo(size_t index) const {
  cann::InputSlot* input = cann::input_at(index);
  return input == nullptr ? nullptr : &input->desc;
}

CompileTimeTensorDesc* ComputeNodeInfo::MutableOutputTdInfo(size_t index) const {
  cann::OutputSlot* output = cann::output_at(index);
  return output == nullptr ? nullptr : &output->desc;
}

const CompileTimeTensorDesc* ComputeNodeInfo::GetInputTdInfo(size_t index) const {
  return MutableInputTdInfo(index);
}
const CompileTimeTensorDesc* ComputeNodeInfo::GetOutputTdInfo(size_t index) const {
  return MutableOutputTdInfo(index);
}

const char* ExtendedKernelContext::GetNodeName() const { return cann::kNode.GetNodeName(); }
const char* ExtendedKernelContext::GetNodeType() const { return cann::kNode.GetNodeType(); }
const RuntimeAttrs* ExtendedKernelContext::GetAttrs() const { return &cann::kAttrs; }
const ComputeNodeInfo* ExtendedKernelContext::GetComputeNodeInfo() const { return &cann::kNode; }
size_t ExtendedKernelContext::GetComputeNodeInputNum() const { return cann::kNode.GetInputsNum(); }
size_t ExtendedKernelContext::GetComputeNodeOutputNum() const { return cann::kNode.GetOutputsNum(); }

const AnchorInstanceInfo* ExtendedKernelContext::GetIrInputInstanceInfo(size_t ir_index) const {
  return cann::kNode.GetInputInstanceInfo(ir_index);
}

const AnchorInstanceInfo* ExtendedKernelContext::GetIrOutputInstanceInfo(size_t ir_index) const {
  return cann::kNode.GetOutputInstanceInfo(ir_index);
}

const CompileTimeTensorDesc* ExtendedKernelContext::GetInputDesc(size_t index) const {
  return cann::kNode.GetInputTdInfo(index);
}

const CompileTimeTensorDesc* ExtendedKernelContext::GetOutputDesc(size_t index) const {
  return cann::kNode.GetOutputTdInfo(index);
}

const Tensor* InferShapeContext::GetInputTensor(size_t index) const {
  return cann::tensor_at(index, NPUREF_CALLER);
}

const Shape* InferShapeContext::GetInputShape(size_t index) const {
  const Tensor* tensor = cann::tensor_at(index, NPUREF_CALLER);
  return tensor == nullptr ? nullptr : &tensor->GetOriginShape();
}

Shape* InferShapeContext::GetOutputShape(size_t index) {
  const cann::OutputSlot* output = cann::output_at(index);
  return output == nullptr ? nullptr : output->shape;
}

const TensorRange* InferShapeRangeContext::GetInputTensorRange(size_t index) const {
  const cann::InputSlot* input = cann::input_at(index);
  return input == nullptr ? nullptr : input->range;
}

// A tensor begins with its shape.
const Range<Shape>* InferShapeRangeContext::GetInputShapeRange(size_t index) const {
  return reinterpret_cast<const Range<Shape>*>(GetInputTensorRange(index));
}

Range<Shape>* InferShapeRangeContext::GetOutputShapeRange(size_t index) {
  return cann::output_at(index) == nullptr ? nullptr : cann::frame->output_ranges[index];
}

ge::DataType InferDataTypeContext::GetInputDataType(size_t index) const {
  const CompileTimeTensorDesc* desc = GetInputDesc(index);
  return desc == nullptr ? ge::DT_UNDEFINED : desc->GetDataType();
}

ge::DataType InferDataTypeContext::GetOutputDataType(size_t index) const {
  const CompileTimeTensorDesc* desc = GetOutputDesc(index);
  return desc == nullptr ? ge::DT_UNDEFINED : desc->GetDataType();
}

ge::graphStatus InferDataTypeContext::SetOutputDataType(size_t index, ge::DataType dtype) {
  cann::OutputSlot* output = cann::output_at(index);
  if (output == nullptr) return ge::GRAPH_FAILED;
  output->desc.SetDataType(dtype);
  output->written = true;
  output->rank_writer = NPUREF_CALLER;
  return ge::GRAPH_SUCCESS;
}

// The three getters by declaration, in terms of the flat one. None checks the kind that was declared.
#define NPUREF_GETTERS_BY_DECLARATION(Context, What)                                                       \
  auto Context::GetDynamicInput##What(size_t ir_index, size_t member) const->decltype(GetInput##What(0)) { \
    return GetInput##What(cann::flat_index(ir_index, member));                                             \
  }                                                                                                        \
  auto Context::GetOptionalInput##What(size_t ir_index) const->decltype(GetInput##What(0)) {               \
    return GetInput##What(cann::flat_index(ir_index));                                                     \
  }                                                                                                        \
  auto Context::GetRequiredInput##What(size_t ir_index) const->decltype(GetInput##What(0)) {               \
    return GetInput##What(cann::flat_index(ir_index));                                                     \
  }

NPUREF_GETTERS_BY_DECLARATION(ExtendedKernelContext, Desc)
NPUREF_GETTERS_BY_DECLARATION(InferShapeContext, Shape)
NPUREF_GETTERS_BY_DECLARATION(InferShapeContext, Tensor)
NPUREF_GETTERS_BY_DECLARATION(InferShapeRangeContext, ShapeRange)
NPUREF_GETTERS_BY_DECLARATION(InferShapeRangeContext, TensorRange)
NPUREF_GETTERS_BY_DECLARATION(InferDataTypeContext, DataType)

}  // namespace gert
