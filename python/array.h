#pragma once

#include <nanobind/nanobind.h>

#include "npuref/core/error.h"
#include "npuref/core/output_memory.h"
#include "npuref/core/tensor.h"

namespace npuref::python {

namespace nb = nanobind;

enum class Framework { NumPy, Torch };

// A NumPy array or a torch tensor in host memory. All methods need the GIL.
class Array {
 public:
  // Anything else, such as a list or a device's tensor, is converted; bare numbers take an `allowed` type.
  static Array from(nb::handle value, std::span<const DType> allowed = {});
  static bool is_one(nb::handle value);
  // The caller's own array, to be written. Throws Error if that would need a copy.
  static Array output(nb::handle value);
  // FP4 is unpacked in NumPy and paired in torch. What the framework cannot say is flat packed uint8.
  static Array allocate(Framework framework, DType dtype, const Shape& shape);
  static Array copy_of(Framework framework, const Tensor& tensor);

  const nb::object& object() const { return object_; }
  Framework framework() const { return framework_; }
  // The torch device that the value came from, if not the host.
  const nb::object& device() const { return device_; }

  // A view that lasts as long as object(), or a copy if the array is strided, misaligned or unpacked.
  Tensor read() const;
  // A view, or memory to compute in before write() puts the result in place.
  Tensor target() const;
  void write(const Tensor& target) const;
  OutputMemory memory(std::string_view name) const;

 private:
  // False if the value needs converting first.
  bool describe(nb::handle value);
  bool describe_numpy();
  bool describe_torch();

  bool unpacked() const { return bit_width(dtype_) == 4 && framework_ == Framework::NumPy; }
  DType stored_dtype() const { return bit_width(dtype_) == 4 ? DType::UInt8 : dtype_; }
  Shape logical_shape() const;

  nb::object object_;
  nb::object device_;
  Framework framework_ = Framework::NumPy;
  DType dtype_ = DType::UInt8;
  Shape shape_;
  Shape strides_;  // in bytes; set only if not dense
  void* data_ = nullptr;
  bool dense_ = true;
  bool writable_ = true;
};

// Calls a function of npuref._arrays, which holds the rare and slow conversions. Its ValueError becomes an
// Error, so that the caller can add the operand's name.
template <class... Args>
nb::object call_helper(const char* name, Args&&... args) {
  try {
    return nb::module_::import_("npuref._arrays").attr(name)(std::forward<Args>(args)...);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    throw Error(nb::str(error.value()).c_str());
  }
}

nb::tuple to_tuple(const Shape& shape);

}  // namespace npuref::python
