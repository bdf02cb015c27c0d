#pragma once

#include "op_common/log/log.h"
#include "op_common/op_host/util/shape_util.h"

namespace npuref::cann {

// The dim that an axis names, or -1 with an error logged.
int64_t reduced_dim(int64_t rank, int64_t axis);

}  // namespace npuref::cann

namespace Ops::Base {

template <typename T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* x, const T* axes, int32_t count,
                                       gert::Shape* result) {
  *result = *x;
  for (int32_t i = 0; i < count && !IsUnknownRank(*x); ++i) {
    const int64_t dim = npuref::cann::reduced_dim(std::max<int64_t>(x->GetDimNum(), 1), axes[i]);
    if (dim < 0) return ge::GRAPH_FAILED;
    if (!x->IsScalar()) result->SetDim(dim, 1);
  }
  return ge::GRAPH_SUCCESS;
}

// Each dim looks through the axes only until it finds itself, so a bad axis after the last good one can pass.
template <typename T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* x, const T* axes, int32_t count,
                                          gert::Shape* result) {
  if (IsUnknownRank(*x)) return ReduceDimsWithKeepDims(x, axes, count, result);
  const auto rank = static_cast<int64_t>(x->GetDimNum());
  result->SetDimNum(0);
  for (int64_t dim = 0; dim < rank; ++dim) {
    int64_t named = rank;
    for (int32_t i = 0; i < count && named != dim; ++i) {
      named = npuref::cann::reduced_dim(rank, axes[i]);
      if (named < 0) return ge::GRAPH_FAILED;
    }
    if (named != dim) result->AppendDim(x->GetDim(dim));
  }
  return ge::GRAPH_SUCCESS;
}

// Like CANN's, this does not check that the axes are constant.
template <typename T>
ge::graphStatus ReduceDims(const gert::Shape* x, const gert::Tensor* axes, int32_t count, bool keep,
                           gert::Shape* result) {
  return (keep ? ReduceDimsWithKeepDims<T> : ReduceDimsWithoutKeepDims<T>)(x, axes->GetData<T>(), count,
                                                                           result);
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context);

}  // namespace Ops::Base
