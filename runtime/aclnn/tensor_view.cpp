#include "npuref/runtime/aclnn/tensor_view.h"

#include <algorithm>
#include <array>

#include "npuref/core/strided.h"
#include "npuref/runtime/aclnn/status.h"

namespace npuref::aclnn {
namespace {

constexpr std::array kRowMajorFormats = {ACL_FORMAT_ND,    ACL_FORMAT_NC,   ACL_FORMAT_NCL,
                                         ACL_FORMAT_NCHW,  ACL_FORMAT_NHWC, ACL_FORMAT_HWCN,
                                         ACL_FORMAT_NCDHW, ACL_FORMAT_NDHWC};

// Sums of kMaxRank such distances, in bytes, fit 64 bits.
constexpr std::int64_t kMaxDistance = 1LL << 54;

std::int64_t distance(std::int64_t steps, std::int64_t stride) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(steps, stride, &result) || result > kMaxDistance || result < -kMaxDistance) {
    throw Error("reaches further than 2^54 elements");
  }
  return result;
}

// With those of axes of length 1, which say nothing, made row-major.
Shape element_strides(const TensorView::Description& tensor) {
  Shape strides(tensor.shape.size());
  std::int64_t dense = 1;
  for (std::size_t axis = strides.size(); axis-- > 0; dense = distance(dense, tensor.shape[axis])) {
    strides[axis] = tensor.strides.empty() || tensor.shape[axis] == 1 ? dense : tensor.strides[axis];
  }
  return strides;
}

}  // namespace

TensorView::TensorView(Description description, void* address) : description_(std::move(description)) {
  try {
    lay_out();
  } catch (const Error& error) {
    fault_ = error.what();
  }
  set_address(address);
}

void TensorView::lay_out() {
  const auto& [number, format, shape, given_strides, offset, storage] = description_;
  const std::optional<DType> dtype = find_dtype(std::int64_t{number});
  if (!dtype) throw Error(fmt::format("has dtype {}, which no operator takes", static_cast<int>(number)));
  if (std::ranges::count(kRowMajorFormats, format) == 0) {
    throw Error(fmt::format("has format {}; it must be ACL_FORMAT_ND", static_cast<int>(format)));
  }
  if (!is_concrete(shape) || !is_concrete(storage)) {
    throw Error(fmt::format("has shape {} and storage shape {}; no dim may be negative", to_string(shape),
                            to_string(storage)));
  }
  direct_ = Tensor::placeholder(*dtype, shape);
  if (checked_product(shape) == 0) {
    units_ = {0};
    byte_strides_ = {1};
    return;
  }

  Shape strides = element_strides(description_);
  std::int64_t low = distance(1, offset);
  std::int64_t high = low;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (strides[axis] < 0 ? low : high) += distance(shape[axis] - 1, strides[axis]);
  }
  if (low < 0 || (!storage.empty() && high >= checked_product(storage).value_or(kMaxDistance))) {
    throw Error(
        fmt::format("has shape {}, strides {} and offset {}, which reach element {}, outside its "
                    "storage of shape {}",
                    to_string(shape), to_string(strides), offset, low < 0 ? low : high, to_string(storage)));
  }
  const int bits = bit_width(*dtype);
  const auto byte_of = [&](std::int64_t element) { return bits == 4 ? element / 2 : element * (bits / 8); };
  offset_bytes_ = byte_of(offset);
  low_byte_ = byte_of(low);
  span_bytes_ = byte_of(high) + ceil_div(bits, 8) - low_byte_;
  lay_out_bytes(std::move(strides));
}

void TensorView::lay_out_bytes(Shape strides) {
  units_ = direct_.shape();
  byte_strides_ = std::move(strides);
  if (const int bits = bit_width(direct_.dtype()); bits != 4) {
    unit_ = direct_.dtype();
    for (std::int64_t& stride : byte_strides_) stride *= bits / 8;
    return;
  }
  const auto is_odd = [](std::int64_t count) { return count % 2 != 0; };
  const bool dense = is_dense(DType::UInt8, units_, nullptr, byte_strides_);
  if (is_odd(description_.offset) ||
      (!dense && (is_odd(units_.back()) || byte_strides_.back() != 1 ||
                  std::any_of(byte_strides_.begin(), byte_strides_.end() - 1, is_odd)))) {
    throw Error(
        fmt::format("is 4-bit with strides {} and offset {}; each row must be dense and take whole bytes",
                    to_string(byte_strides_), description_.offset));
  }
  if (dense) {
    units_ = {span_bytes_};
    byte_strides_ = {1};
  } else {
    units_.back() /= 2;
    for (std::int64_t& stride : std::span(byte_strides_).first(units_.size() - 1)) stride /= 2;
  }
}

void TensorView::set_address(void* address) {
  address_ = address;
  allocation_ = find_allocation(address_of(address));
  if (!fault_.empty()) return;
  const bool usable =
      span_bytes_ == 0 || (address != nullptr && is_dense(unit_, units_, first_element(), byte_strides_));
  direct_ = usable ? Tensor::view(direct_.dtype(), description_.shape, first_element())
                   : Tensor::placeholder(direct_.dtype(), description_.shape);
}

const Tensor& TensorView::direct(std::string_view name) const {
  if (!fault_.empty()) throw Error(fmt::format("{} {}", name, fault_));
  return direct_;
}

void TensorView::check_memory(std::string_view name) const {
  if (span_bytes_ == 0) return;
  if (address_ == nullptr) throw NullArgument(fmt::format("the address of {}", name));
  if (!allocation_) return;
  const std::uintptr_t first = address_of(address_) + low_byte_;
  if (!allocation_->freed) return allocation_->check_holds(name, first, span_bytes_);
  // A later allocation may have been given the same address.
  const auto successor = find_allocation(address_of(address_));
  if (!successor) throw Error(fmt::format("the memory of {} has been freed", name));
  successor->check_holds(name, first, span_bytes_);
}

Tensor TensorView::gathered() const {
  return gather(unit_, units_, first_element(), byte_strides_)
      .reinterpreted(direct_.dtype(), direct_.shape());
}

void TensorView::scatter_from(const Tensor& dense) const {
  scatter(dense.reinterpreted(unit_, units_), first_element(), byte_strides_);
}

OutputMemory TensorView::footprint(std::string_view name) const {
  return {name, first_element(), bit_width(unit_) / 8, units_, byte_strides_};
}

}  // namespace npuref::aclnn
