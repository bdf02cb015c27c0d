// Creating, reading and destroying operands.
#include "npuref/runtime/aclnn/operands.h"

#include <algorithm>

#include "npuref/core/call.h"
#include "npuref/core/float_format.h"
#include "npuref/runtime/aclnn/handles.h"

namespace npuref::aclnn {
namespace {

constexpr std::uint64_t kMaxIntArrayLength = 1ULL << 31;

template <class T>
std::vector<T> copy_of(std::string_view name, const T* values, std::uint64_t size, std::uint64_t most) {
  if (size > most) throw Error(fmt::format("{} has {} entries; the limit is {}", name, size, most));
  if (size > 0) non_null(values, name);
  return {values, values + size};
}

template <class Handle, class Make>
Handle* create(const char* function, const Make& make) {
  Handle* handle = nullptr;
  guarded(function, kOperator, [&] { handle = handles::add<Handle>(make()); });
  return handle;
}

}  // namespace
}  // namespace npuref::aclnn

using namespace npuref;
using namespace npuref::aclnn;

float aclFloat16ToFloat(aclFloat16 value) { return static_cast<float>(kFloat16.decode(value)); }

aclFloat16 aclFloatToFloat16(float value) { return kFloat16.encode(value); }

size_t aclDataTypeSize(aclDataType dataType) {
  const std::optional<DType> dtype = find_dtype(std::int64_t{dataType});
  return dtype ? bit_width(*dtype) / 8 : 0;
}

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* stride, int64_t offset, aclFormat format,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData) {
  return create<aclTensor>(__func__, [&] {
    return std::make_shared<TensorView>(
        TensorView::Description{dataType, format, copy_of("viewDims", viewDims, viewDimsNum, kMaxRank),
                                copy_of("stride", stride, stride == nullptr ? 0 : viewDimsNum, kMaxRank),
                                offset, copy_of("storageDims", storageDims, storageDimsNum, kMaxRank)},
        tensorData);
  });
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size) {
  return create<aclIntArray>(__func__, [&] {
    return std::make_shared<IntArray>(
        IntArray{Tensor::of(DType::Int64, copy_of("value", value, size, kMaxIntArrayLength))});
  });
}

aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size) {
  return create<aclTensorList>(__func__, [&] {
    auto list = std::make_shared<TensorList>();
    list->handles = copy_of("value", value, size, kMaxListLength);
    for (const aclTensor* member : list->handles) {
      list->members.push_back(member == nullptr ? nullptr : handles::get<TensorView>(member, "a member"));
    }
    return list;
  });
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  if (tensor == nullptr) return ACLNN_SUCCESS;
  return guarded(__func__, kOperator, [&] { handles::destroy<TensorView>(tensor, "tensor"); });
}

aclnnStatus aclDestroyIntArray(const aclIntArray* array) {
  if (array == nullptr) return ACLNN_SUCCESS;
  return guarded(__func__, kOperator, [&] { handles::destroy<IntArray>(array, "array"); });
}

aclnnStatus aclDestroyTensorList(const aclTensorList* array) {
  if (array == nullptr) return ACLNN_SUCCESS;
  return guarded(__func__, kOperator, [&] {
    const auto list = handles::destroy<TensorList>(array, "array");
    std::ranges::for_each(list->handles, handles::forget<TensorView>);
  });
}

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum) {
  return guarded(__func__, kOperator, [&] {
    const Shape shape = handles::get<TensorView>(tensor, "tensor")->description().shape;
    non_null(viewDims, "viewDims");
    *non_null(viewDimsNum, "viewDimsNum") = shape.size();
    *viewDims = new std::int64_t[shape.size()];
    std::ranges::copy(shape, *viewDims);
  });
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType) {
  return guarded(__func__, kOperator, [&] {
    *non_null(dataType, "dataType") = handles::get<TensorView>(tensor, "tensor")->description().dtype;
  });
}

aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** addr) {
  return guarded(__func__, kOperator,
                 [&] { *non_null(addr, "addr") = handles::get<TensorView>(tensor, "tensor")->address(); });
}

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr) {
  return guarded(__func__, kOperator, [&] { handles::get<TensorView>(tensor, "tensor")->set_address(addr); });
}
