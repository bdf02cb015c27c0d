#include "npuref/runtime/dlpack_tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "npuref/core/error.h"
#include "npuref/core/strided.h"
#include "npuref/runtime/c_api.h"

namespace npuref {
namespace {

constexpr auto kCodes = std::to_array<std::pair<DType, int>>({
    {DType::Float64, kDLFloat},
    {DType::Float32, kDLFloat},
    {DType::Float16, kDLFloat},
    {DType::BFloat16, kDLBfloat},
    {DType::Float8E4M3, NPUREF_DL_E4M3FN},
    {DType::Float8E5M2, NPUREF_DL_E5M2},
    {DType::Float8E8M0, NPUREF_DL_E8M0},
    {DType::Float4E2M1, NPUREF_DL_E2M1},
    {DType::Float4E1M2, NPUREF_DL_E1M2},
    {DType::Int64, kDLInt},
    {DType::Int32, kDLInt},
    {DType::Int16, kDLInt},
    {DType::Int8, kDLInt},
    {DType::UInt64, kDLUInt},
    {DType::UInt32, kDLUInt},
    {DType::UInt16, kDLUInt},
    {DType::UInt8, kDLUInt},
    {DType::Bool, NPUREF_DL_BOOL},
});

DType dtype_of(DLDataType type) {
  for (const auto& [dtype, code] : kCodes) {
    const bool lanes_fit = type.lanes == 1 || (type.lanes == 2 && type.bits == 4);
    if (type.code == code && type.bits == bit_width(dtype) && lanes_fit) return dtype;
  }
  throw Error(fmt::format("no operator uses its dtype (code {}, {} bits, {} lanes)", type.code, type.bits,
                          type.lanes));
}

std::int64_t product(std::int64_t a, std::int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) throw Error("its extent overflows 64 bits");
  return a;
}

// In units of `unit` bytes an element. The caller has checked that the shape is concrete and not empty.
Shape strides_of(const DLTensor& tensor, std::int64_t unit) {
  Shape strides(tensor.ndim);
  std::int64_t dense = unit;
  for (int axis = tensor.ndim; axis-- > 0;) {
    const bool given = tensor.strides != nullptr && tensor.shape[axis] > 1;
    strides[axis] = given ? product(tensor.strides[axis], unit) : dense;
    product(product(strides[axis], tensor.shape[axis]), kMaxRank);
    dense = product(dense, tensor.shape[axis]);
  }
  return strides;
}

}  // namespace

DlpackTensor::DlpackTensor(const DLTensor& tensor) : dtype_(dtype_of(tensor.dtype)) {
  // A newer DLPack may pass a device that this one's enum cannot hold.
  std::int32_t device = 0;
  std::memcpy(&device, &tensor.device.device_type, sizeof device);
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    throw Error(fmt::format("it is on DLPack device type {}; it must be in host memory", device));
  }
  if (tensor.ndim < 0 || tensor.ndim > static_cast<int>(kMaxRank) ||
      (tensor.ndim > 0 && tensor.shape == nullptr)) {
    throw Error(fmt::format("its ndim is {}; it must be from 0 to {}, with a shape", tensor.ndim, kMaxRank));
  }
  shape_.assign(tensor.shape, tensor.shape + tensor.ndim);
  if (tensor.data != nullptr && element_count(shape_) > 0) {
    data_ = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
    strides_ = strides_of(tensor, ceil_div(bit_width(dtype_), 8));
  }
  if (bit_width(dtype_) != 4) return;
  if (data_ != nullptr && !is_dense(DType::UInt8, shape_, data_, strides_)) throw Error("FP4 must be dense");
  strides_.clear();
  if (tensor.dtype.lanes == 1) return;
  if (shape_.empty()) shape_.push_back(1);
  if (is_known(shape_.back())) shape_.back() = product(shape_.back(), 2);
}

bool DlpackTensor::dense() const {
  return data_ == nullptr || bit_width(dtype_) == 4 || is_dense(dtype_, shape_, data_, strides_);
}

Tensor DlpackTensor::read() const {
  if (data_ == nullptr && (!is_concrete(shape_) || checked_product(shape_) != 0)) return placeholder();
  return dense() ? Tensor::view(dtype_, shape_, data_) : gather(dtype_, shape_, data_, strides_);
}

Tensor DlpackTensor::target() const {
  return dense() ? Tensor::view(dtype_, shape_, data_) : Tensor::allocate(dtype_, shape_);
}

OutputMemory DlpackTensor::memory(std::string_view name) const {
  if (dense()) return {name, data_, data_ == nullptr ? 0 : byte_size(dtype_, shape_)};
  return {name, data_, bit_width(dtype_) / 8, shape_, strides_};
}

void DlpackTensor::write(const Tensor& target) const {
  if (!dense()) scatter(target, data_, strides_);
}

DLTensor to_dlpack(DType dtype, Shape& shape) {
  if (dtype == DType::Float4E1M2) {
    shape = {is_concrete(shape) ? byte_size(dtype, shape) : kUnknownDim};
    dtype = DType::UInt8;
  }
  const int code = std::ranges::find(kCodes, dtype, &std::pair<DType, int>::first)->second;
  return {.device = {kDLCPU, 0},
          .ndim = static_cast<int>(shape.size()),
          .dtype = {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bit_width(dtype)), 1},
          .shape = shape.data()};
}

}  // namespace npuref
