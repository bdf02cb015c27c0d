#pragma once

#include "op_common/log/log.h"

namespace Ops::Base {

using namespace ge;

template <typename Element, typename T>
bool GetValueToInteger(const gert::Tensor* tensor, T& value) {
  const auto* values = tensor->GetData<Element>();
  if (values == nullptr || tensor->GetSize() == 0) return false;
  value = static_cast<T>(*values);
  return true;
}

template <typename Element>
bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& shape) {
  const auto* values = tensor->GetData<Element>();
  if (values == nullptr) return false;
  shape.SetDimNum(0);
  std::for_each_n(values, tensor->GetShapeSize(),
                  [&](Element value) { shape.AppendDim(static_cast<int64_t>(value)); });
  return true;
}

}  // namespace Ops::Base

namespace npuref::cann {

// Calls `read` with a number of the tensor's type, if that is an integer of 32 or 64 bits.
template <typename Read>
bool read_integers(const gert::Tensor* tensor, const Read& read) {
  switch (tensor == nullptr ? ge::DT_UNDEFINED : tensor->GetDataType()) {
    case ge::DT_INT32: return read(int32_t{});
    case ge::DT_UINT32: return read(uint32_t{});
    case ge::DT_INT64: return read(int64_t{});
    case ge::DT_UINT64: return read(uint64_t{});
    default: return false;
  }
}

}  // namespace npuref::cann

namespace Ops::Base {

template <typename Context, typename T>
bool GetConstInt(const Context* context, int64_t index, T& value) {
  const gert::Tensor* tensor = context == nullptr ? nullptr : context->GetInputTensor(index);
  return npuref::cann::read_integers(
      tensor, [&](auto type) { return GetValueToInteger<decltype(type)>(tensor, value); });
}

template <typename Context>
bool GetConstIntToShape(const Context* context, int64_t index, gert::Shape& shape) {
  const gert::Tensor* tensor = context == nullptr ? nullptr : context->GetInputTensor(index);
  return npuref::cann::read_integers(
      tensor, [&](auto type) { return GetValueToShape<decltype(type)>(tensor, shape); });
}

}  // namespace Ops::Base
