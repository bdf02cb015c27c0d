#pragma once

#include <string>

#include "acl/acl_base.h"
#include "npuref/core/output_memory.h"
#include "npuref/core/tensor.h"
#include "npuref/runtime/aclnn/memory.h"

namespace npuref::aclnn {

// What an aclTensor stands for: a strided array at an address that may change. `name` is the parameter that
// it was passed for, and goes into the Error that each function throws if the tensor cannot be used.
class TensorView {
 public:
  static constexpr std::string_view kStale = "has been destroyed, alone or with a list that held it";

  // The arguments of aclCreateTensor. Without `strides` it is row-major; without `storage` that is unknown.
  struct Description {
    aclDataType dtype;
    aclFormat format;
    Shape shape;
    Shape strides;
    std::int64_t offset;
    Shape storage;
  };

  // CANN accepts any description, so what is wrong with one is kept until an operator is given it.
  TensorView(Description description, void* address);

  const Description& description() const { return description_; }
  void* address() const { return address_; }
  void set_address(void* address);

  // Its dtype and shape. It has data only if the memory can be used as it is, and check_memory() agrees.
  const Tensor& direct(std::string_view name) const;

  // That it has an address, and that memory of ours is still there and large enough.
  void check_memory(std::string_view name) const;

  // For a tensor that is not direct: a dense copy, and the way back.
  Tensor gathered() const;
  void scatter_from(const Tensor& dense) const;

  OutputMemory footprint(std::string_view name) const;

 private:
  void lay_out();
  void lay_out_bytes(Shape strides);
  std::byte* first_element() const { return static_cast<std::byte*>(address_) + offset_bytes_; }

  Description description_;
  std::string fault_;
  Tensor direct_;

  // The array as whole bytes: two 4-bit elements make one uint8.
  DType unit_ = DType::UInt8;
  Shape units_;
  Shape byte_strides_;
  std::int64_t offset_bytes_ = 0;
  std::int64_t low_byte_ = 0;  // from the address
  std::int64_t span_bytes_ = 0;

  void* address_ = nullptr;
  std::shared_ptr<const Allocation> allocation_;
};

}  // namespace npuref::aclnn
