// A sound shape function for an operator that npuref knows only by its definition.
#include "log/log.h"
#include "register/op_impl_registry.h"
#include "util/const_util.h"
#include "util/shape_util.h"

namespace ops {
namespace {

constexpr int64_t kHighestRank = 7;

int64_t CountWindows(int64_t length, int64_t size, int64_t step) {
  if (length == ge::UNKNOWN_DIM || size == ge::UNKNOWN_DIM) return ge::UNKNOWN_DIM;
  return length < size ? 0 : (length - size) / step + 1;
}

ge::graphStatus InferShapeFoldWindows(gert::InferShapeContext* context) {
  const gert::Shape* x = context->GetInputShape(0);
  gert::Shape* y = context->GetOutputShape(0);
  OP_CHECK_NULL_WITH_CONTEXT(context, x);
  OP_CHECK_NULL_WITH_CONTEXT(context, y);
  const int64_t axis = *context->GetAttrs()->GetInt(0);
  const int64_t step = *context->GetAttrs()->GetInt(1);
  OP_CHECK_IF(step < 1, OP_LOGE(context, "step is %ld; it must be positive", step), return ge::GRAPH_FAILED);

  // The size is known only if its producer is a constant.
  int64_t size = ge::UNKNOWN_DIM;
  const bool constant = Ops::Base::GetConstInt(context, 1, size);
  OP_CHECK_IF(constant && size < 1, OP_LOGE(context, "size is %ld; it must be positive", size),
              return ge::GRAPH_FAILED);

  if (Ops::Base::IsUnknownRank(*x)) {
    Ops::Base::SetUnknownRank(*y);
    return ge::GRAPH_SUCCESS;
  }
  const auto rank = static_cast<int64_t>(x->GetDimNum());
  OP_CHECK_IF(rank > kHighestRank || axis < -rank || axis >= rank,
              OP_LOGE(context, "axis %ld does not fit x %s", axis, Ops::Base::ToString(*x).c_str()),
              return ge::GRAPH_FAILED);
  const int64_t index = axis < 0 ? axis + rank : axis;
  *y = *x;
  y->SetDim(index, CountWindows(x->GetDim(index), size, step));
  y->AppendDim(size);
  OP_LOGD(context, "y is %s", Ops::Base::ToString(*y).c_str());
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDataTypeFoldWindows(gert::InferDataTypeContext* context) {
  return context->SetOutputDataType(0, context->GetInputDataType(0));
}

}  // namespace

IMPL_OP_INFERSHAPE(FoldWindows).InferShape(InferShapeFoldWindows).InferDataType(InferDataTypeFoldWindows);

}  // namespace ops
