#pragma once

#include "op_common/log/log.h"

namespace npuref::cann {

// Reads the elements of a constant tensor of 32-bit or 64-bit integers; false for any other tensor.
bool read_integers(const gert::Tensor* tensor, size_t limit, gert::Shape& values);

}  // namespace npuref::cann

namespace Ops::Base {

template <typename T>
void GetValueToShape(const gert::Tensor* tensor, gert::Shape& shape) {
  const T* values = tensor->GetData<T>();
  const auto count = static_cast<size_t>(tensor->GetShapeSize());
  shape.SetDimNum(0);
  for (size_t i = 0; i < count && i < gert::Shape::kMaxDimNum; ++i) {
    shape.AppendDim(static_cast<int64_t>(values[i]));
  }
}

template <typename Context, typename T>
bool GetConstInt(Context* context, int64_t index, T& value) {
  gert::Shape first;
  if (!npuref::cann::read_integers(context->GetInputTensor(index), 1, first) || first.IsScalar())
    return false;
  value = static_cast<T>(first.GetDim(0));
  return true;
}

template <typename Context>
bool GetConstIntToShape(Context* context, int64_t index, gert::Shape& shape) {
  return npuref::cann::read_integers(context->GetInputTensor(index), gert::Shape::kMaxDimNum, shape);
}

}  // namespace Ops::Base
