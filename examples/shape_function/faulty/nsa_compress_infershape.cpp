// A shape function that passes the usual unit tests and is still wrong. To see how:
//
//   npuref check --infer examples/shape_function/faulty
#include "log/log.h"
#include "register/op_impl_registry.h"
#include "util/shape_util.h"

namespace ops {
namespace {

ge::graphStatus InferShapeNsaCompress(gert::InferShapeContext* context) {
  const gert::Shape* input = context->GetInputShape(0);
  const gert::Tensor* ends = context->GetOptionalInputTensor(2);
  gert::Shape* output = context->GetOutputShape(0);
  OP_CHECK_NULL_WITH_CONTEXT(context, ends);
  const int64_t block = *context->GetAttrs()->GetInt(1);
  const int64_t stride = *context->GetAttrs()->GetInt(2);
  OP_CHECK_IF(block < 1 || stride < 1, OP_LOGE(context, "block and stride must be positive"),
              return ge::GRAPH_FAILED);
  if (Ops::Base::IsUnknownRank(*input)) {
    Ops::Base::SetUnknownShape(3, *output);
    return ge::GRAPH_SUCCESS;
  }
  OP_CHECK_IF(input->GetDimNum() != 3, OP_LOGE(context, "input must be [T, N, D]"), return ge::GRAPH_FAILED);

  int64_t windows = 0;
  for (int64_t i = 0, begin = 0; i < ends->GetShapeSize(); ++i) {
    const int64_t end = ends->GetData<int64_t>()[i];
    if (end - begin > block) windows += (end - begin - block) / stride + 1;
    begin = end;
  }
  *output = {windows, input->GetDim(1), input->GetDim(2)};
  return ge::GRAPH_SUCCESS;
}

}  // namespace

IMPL_OP_INFERSHAPE(NsaCompress)
    .InferShape(InferShapeNsaCompress)
    .InputsDataDependency({2})
    .InferOutDataTypeSameWithFirstInput();

}  // namespace ops
