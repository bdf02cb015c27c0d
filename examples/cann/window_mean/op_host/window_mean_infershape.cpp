#include "log/log.h"
#include "register/op_impl_registry.h"
#include "util/shape_util.h"

namespace ops {
namespace {

ge::graphStatus InferShapeWindowMean(gert::InferShapeContext* context) {
  const gert::Shape* x = context->GetInputShape(0);
  gert::Shape* y = context->GetOutputShape(0);
  OP_CHECK_NULL_WITH_CONTEXT(context, x);
  OP_CHECK_NULL_WITH_CONTEXT(context, y);
  const int64_t window = *context->GetAttrs()->GetInt(0);
  const int64_t axis = *context->GetAttrs()->GetInt(1);
  const bool keep_tail = *context->GetAttrs()->GetBool(2);
  OP_CHECK_IF(window < 1, OP_LOGE(context, "window is %ld; it must be positive", window),
              return ge::GRAPH_FAILED);

  *y = *x;
  if (Ops::Base::IsUnknownRank(*x)) return ge::GRAPH_SUCCESS;
  const auto rank = static_cast<int64_t>(x->GetDimNum());
  OP_CHECK_IF(axis < -rank || axis >= rank, OP_LOGE(context, "axis %ld does not fit x", axis),
              return ge::GRAPH_FAILED);
  const int64_t index = axis < 0 ? axis + rank : axis;
  const int64_t length = x->GetDim(index);
  if (length == ge::UNKNOWN_DIM) return ge::GRAPH_SUCCESS;
  const bool has_tail = keep_tail && length % window != 0;
  y->SetDim(index, length / window + (has_tail ? 1 : 0));
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDataTypeWindowMean(gert::InferDataTypeContext* context) {
  return context->SetOutputDataType(0, context->GetInputDataType(0));
}

}  // namespace

IMPL_OP_INFERSHAPE(WindowMean).InferShape(InferShapeWindowMean).InferDataType(InferDataTypeWindowMean);

}  // namespace ops
