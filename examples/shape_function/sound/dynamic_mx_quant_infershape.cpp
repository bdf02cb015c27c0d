// A sound shape function for one of npuref's own operators. It needs no definition, and is compared with the
// reference.
#include <cmath>
#include <string>

#include "log/log.h"
#include "register/op_impl_registry.h"
#include "util/math_util.h"
#include "util/shape_util.h"

namespace ops {
namespace {

enum Attr { kAxis, kRoundMode, kDstType, kBlockSize, kScaleAlg, kDstTypeMax, kMaxLowBound };

constexpr int64_t kHighestRank = 7;
constexpr int64_t kScalesInPair = 2;

bool IsScaleAlgAllowed(int64_t dst_type, int64_t scale_alg) {
  if (dst_type == ge::DT_FLOAT8_E5M2 || dst_type == ge::DT_FLOAT8_E4M3FN)
    return scale_alg == 0 || scale_alg == 1;
  if (dst_type == ge::DT_FLOAT4_E2M1) return scale_alg == 0 || scale_alg == 2;
  return dst_type == ge::DT_FLOAT4_E1M2 && scale_alg == 0;
}

bool AreAttrsValid(const gert::RuntimeAttrs& attrs) {
  const std::string mode = attrs.GetStr(kRoundMode);
  const int64_t scale_alg = *attrs.GetInt(kScaleAlg);
  const float type_max = *attrs.GetFloat(kDstTypeMax);
  const float low_bound = *attrs.GetFloat(kMaxLowBound);
  return (mode == "rint" || mode == "round" || mode == "floor") && *attrs.GetInt(kBlockSize) > 0 &&
         IsScaleAlgAllowed(*attrs.GetInt(kDstType), scale_alg) && std::isfinite(type_max) && type_max >= 0 &&
         std::isfinite(low_bound) && low_bound >= 0 && (low_bound == 0 || scale_alg == 1);
}

bool Overflows(const gert::Shape& shape) {
  for (size_t i = 0; i < shape.GetDimNum(); ++i) {
    if (shape.GetDim(i) <= 0) return false;
  }
  return shape.GetShapeSize() == gert::Shape::kInvalidDimValue;
}

ge::graphStatus InferShapeDynamicMxQuant(gert::InferShapeContext* context) {
  const gert::Shape* x = context->GetInputShape(0);
  gert::Shape* y = context->GetOutputShape(0);
  gert::Shape* scale = context->GetOutputShape(1);
  OP_CHECK_NULL_WITH_CONTEXT(context, x);
  OP_CHECK_NULL_WITH_CONTEXT(context, y);
  OP_CHECK_NULL_WITH_CONTEXT(context, scale);
  const gert::RuntimeAttrs& attrs = *context->GetAttrs();
  OP_CHECK_IF(!AreAttrsValid(attrs), OP_LOGE(context, "an attribute is out of range"),
              return ge::GRAPH_FAILED);

  *y = *x;
  *scale = *x;
  if (Ops::Base::IsUnknownRank(*x)) return ge::GRAPH_SUCCESS;
  const auto rank = static_cast<int64_t>(x->GetDimNum());
  const int64_t axis = *attrs.GetInt(kAxis);
  OP_CHECK_IF(rank > kHighestRank || axis < -rank || axis >= rank,
              OP_LOGE(context, "axis %ld does not fit x %s", axis, Ops::Base::ToString(*x).c_str()),
              return ge::GRAPH_FAILED);

  const int64_t index = axis < 0 ? axis + rank : axis;
  if (const int64_t length = x->GetDim(index); length != ge::UNKNOWN_DIM) {
    const int64_t blocks = Ops::Base::CeilDiv(length, *attrs.GetInt(kBlockSize));
    scale->SetDim(index, Ops::Base::CeilDiv(blocks, kScalesInPair));
  }
  scale->AppendDim(kScalesInPair);
  OP_CHECK_IF(Overflows(*x) || Overflows(*scale), OP_LOGE(context, "x is too large"),
              return ge::GRAPH_FAILED);
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDataTypeDynamicMxQuant(gert::InferDataTypeContext* context) {
  const ge::DataType x = context->GetInputDataType(0);
  OP_CHECK_IF(x != ge::DT_FLOAT16 && x != ge::DT_BF16 && x != ge::DT_FLOAT,
              OP_LOGE(context, "x is %s", Ops::Base::ToString(x).c_str()), return ge::GRAPH_FAILED);
  context->SetOutputDataType(0, static_cast<ge::DataType>(*context->GetAttrs()->GetInt(kDstType)));
  context->SetOutputDataType(1, ge::DT_FLOAT8_E8M0);
  return ge::GRAPH_SUCCESS;
}

}  // namespace

IMPL_OP_INFERSHAPE(DynamicMxQuant)
    .InferShape(InferShapeDynamicMxQuant)
    .InferDataType(InferDataTypeDynamicMxQuant);

}  // namespace ops
