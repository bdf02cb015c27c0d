#pragma once

#include "op_common/log/log.h"
#include "op_common/op_host/util/shape_util.h"

namespace Ops::Base {

template <typename Rank, typename Axis>
bool CheckAxisBounds(Rank rank, Axis axis) {
  const auto count = static_cast<int64_t>(rank);
  const auto index = static_cast<int64_t>(axis);
  return count == 0 ? index == 0 : -count <= index && index < count;
}

}  // namespace Ops::Base

namespace npuref::cann {

template <typename T>
ge::graphStatus reduce_dims(const gert::Shape& x, const T* axes, int32_t count, bool keep,
                            gert::Shape& result) {
  if (Ops::Base::IsUnknownRank(x) || (x.IsScalar() && !keep)) {
    result = x;
    return ge::GRAPH_SUCCESS;
  }
  const auto rank = std::max<int64_t>(static_cast<int64_t>(x.GetDimNum()), 1);
  uint64_t reduced = 0;
  for (int32_t i = 0; i < count; ++i) {
    const auto axis = static_cast<int64_t>(axes[i]);
    OP_CHECK_IF(!Ops::Base::CheckAxisBounds(rank, axis), OP_LOGE("reduce", "axis %ld is out of range", axis),
                return ge::GRAPH_FAILED);
    reduced |= uint64_t{1} << (axis < 0 ? axis + rank : axis);
  }
  gert::Shape kept;
  for (size_t i = 0; i < x.GetDimNum(); ++i) {
    if ((reduced >> i & 1) == 0) {
      kept.AppendDim(x.GetDim(i));
    } else if (keep) {
      kept.AppendDim(1);
    }
  }
  result = kept;
  return ge::GRAPH_SUCCESS;
}

}  // namespace npuref::cann

namespace Ops::Base {

template <typename T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* x, const T* axes, int32_t count,
                                       gert::Shape* result) {
  return npuref::cann::reduce_dims(*x, axes, count, true, *result);
}

template <typename T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* x, const T* axes, int32_t count,
                                          gert::Shape* result) {
  return npuref::cann::reduce_dims(*x, axes, count, false, *result);
}

// Like CANN's, this does not check that the axes are constant.
template <typename T>
ge::graphStatus ReduceDims(const gert::Shape* x, const gert::Tensor* axes, int32_t count, bool keep,
                           gert::Shape* result) {
  return npuref::cann::reduce_dims(*x, axes->GetData<T>(), count, keep, *result);
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context);

}  // namespace Ops::Base
