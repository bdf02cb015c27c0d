#include "npuref/python/array.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/core/memory.h"
#include "npuref/core/strided.h"
#include "npuref/io/tensor_text.h"

// A tiny call must cost microseconds, so arrays are read here and not in Python. The caches below are guarded
// by the GIL, and keep their references until the process ends.
namespace npuref::python {
namespace {

// NumPy's array interface protocol, which unlike DLPack and buffers also serves ml_dtypes.
struct ArrayInterface {
  static constexpr int kNativeByteOrder = 0x200;
  static constexpr int kWritable = 0x400;

  int two;
  int rank;
  char kind;
  int item_size;
  int flags;
  const Py_intptr_t* shape;
  const Py_intptr_t* strides;
  void* data;
};

struct Names {
  static nb::handle intern(const char* name) { return PyUnicode_InternFromString(name); }

  nb::handle array_struct = intern("__array_struct__"), data_ptr = intern("data_ptr"),
             dtype = intern("dtype"), is_contiguous = intern("is_contiguous"), is_cpu = intern("is_cpu"),
             is_neg = intern("is_neg"), shape = intern("shape"), type = intern("type");
};

const Names& names() {
  static const Names kNames;
  return kNames;
}

// `type` caches the class, once the user has imported its module.
bool is_instance(nb::handle value, nb::handle& type, const char* module, const char* name) {
  if (!type) {
    const nb::handle imported = PyDict_GetItemString(PyImport_GetModuleDict(), module);
    if (!imported || !nb::hasattr(imported, name)) return false;
    type = nb::getattr(imported, name).release();
  }
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

bool is_ndarray(nb::handle value) {
  static nb::handle type;
  return is_instance(value, type, "numpy", "ndarray");
}

bool is_tensor(nb::handle value) {
  static nb::handle type;
  return is_instance(value, type, "torch", "Tensor");
}

// `key` is a torch dtype or a NumPy scalar type.
DType dtype_of(nb::handle key) {
  static std::map<PyObject*, DType> known;
  if (const auto found = known.find(key.ptr()); found != known.end()) return found->second;
  const DType dtype = io::parse_dtype(nb::cast<std::string_view>(call_helper("dtype_name", key)));
  return known[key.inc_ref().ptr()] = dtype;
}

struct Maker {
  nb::handle function;  // of a shape
  DType dtype;          // of what it makes: uint8 where the framework lacks the one asked for
};

const Maker& maker_of(Framework framework, DType dtype) {
  static std::map<std::pair<Framework, DType>, Maker> known;
  if (const auto found = known.find({framework, dtype}); found != known.end()) return found->second;
  const nb::object made = call_helper("maker", framework == Framework::Torch, to_string(dtype));
  return known[{framework, dtype}] = {nb::object(made[0]).release(), dtype_of(made[1])};
}

// From this size on, the frameworks take fresh pages from the system for every array, which costs more than
// the operators do. allocate_bytes recycles them.
constexpr std::int64_t kLargeBytes = 16 << 20;

nb::object recycled_bytes(std::int64_t size) {
  using Memory = std::shared_ptr<void>;
  auto* const memory = new Memory(allocate_bytes(size));
  const nb::capsule owner(memory, [](void* held) noexcept { delete static_cast<Memory*>(held); });
  return nb::cast(
      nb::ndarray<nb::numpy, std::uint8_t>(memory->get(), {static_cast<std::size_t>(size)}, owner));
}

}  // namespace

nb::tuple to_tuple(const Shape& shape) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(shape)));
  for (Py_ssize_t i = 0; i < std::ssize(shape); ++i)
    PyTuple_SetItem(tuple.ptr(), i, PyLong_FromLongLong(shape[i]));
  return tuple;
}

bool Array::is_one(nb::handle value) { return is_ndarray(value) || is_tensor(value); }

bool Array::describe(nb::handle value) {
  object_ = nb::borrow(value);
  return is_ndarray(value) ? describe_numpy() : is_tensor(value) && describe_torch();
}

bool Array::describe_numpy() {
  const nb::object capsule = object_.attr(names().array_struct);
  const auto& array = *static_cast<const ArrayInterface*>(nb::cast<nb::capsule>(capsule).data());
  dtype_ = dtype_of(object_.attr(names().dtype).attr(names().type));
  shape_.assign(array.shape, array.shape + array.rank);
  data_ = array.data;
  writable_ = (array.flags & ArrayInterface::kWritable) != 0;
  const std::span<const std::int64_t> strides(array.strides, array.rank);
  dense_ = is_dense(stored_dtype(), shape_, data_, strides);
  if (!dense_) strides_.assign(strides.begin(), strides.end());
  return (array.flags & ArrayInterface::kNativeByteOrder) != 0;
}

bool Array::describe_torch() {
  framework_ = Framework::Torch;
  if (!nb::cast<bool>(object_.attr(names().is_cpu))) {
    device_ = object_.attr("device");
    return false;
  }
  dtype_ = dtype_of(object_.attr(names().dtype));
  const nb::object shape = object_.attr(names().shape);
  shape_.resize(nb::len(shape));
  for (std::size_t i = 0; i < shape_.size(); ++i)
    shape_[i] = nb::cast<std::int64_t>(nb::handle(PyTuple_GetItem(shape.ptr(), i)));
  data_ = PyLong_AsVoidPtr(object_.attr(names().data_ptr)().ptr());
  const int width = bit_width(stored_dtype()) / 8;
  dense_ = reinterpret_cast<std::uintptr_t>(data_) % width == 0 &&
           nb::cast<bool>(object_.attr(names().is_contiguous)());
  if (!dense_) {
    strides_ = nb::cast<Shape>(object_.attr("stride")());
    for (std::int64_t& stride : strides_) stride *= width;
    // A tensor with no storage, such as a fake one, is then refused for its null pointer.
    dense_ = data_ == nullptr;
  }
  // Some views, such as the imaginary part of a conjugate, are stored with the wrong sign.
  return !nb::cast<bool>(object_.attr(names().is_neg)());
}

Array Array::from(nb::handle value, std::span<const DType> allowed) {
  Array array;
  if (array.describe(value)) return array;
  nb::list names;
  for (const DType dtype : allowed) names.append(to_string(dtype));
  if (!array.describe(call_helper("to_host", value, names))) {
    throw Error("it cannot be brought to host memory");
  }
  return array;
}

Array Array::output(nb::handle value) {
  Array array;
  if (!array.describe(value))
    throw Error("it must be a NumPy array in native byte order, or a torch tensor on the CPU");
  if (!array.writable_) throw Error("it is read-only");
  if (array.framework_ == Framework::Torch) call_helper("mark_written", value);
  return array;
}

Array Array::allocate(Framework framework, DType dtype, const Shape& shape) {
  Array array;
  array.framework_ = framework;
  array.shape_ = shape;
  const bool paired = bit_width(dtype) == 4 && framework == Framework::Torch;
  if (dtype == DType::Float4E1M2 || (paired && (shape.empty() || shape.back() % 2 == 1))) {
    array.shape_ = {byte_size(dtype, shape)};
    dtype = DType::UInt8;
  } else if (paired) {
    array.shape_.back() /= 2;
  }
  const Maker& maker = maker_of(framework, dtype);
  array.dtype_ = maker.dtype;
  const std::int64_t bytes = byte_size(array.stored_dtype(), array.shape_);
  const nb::tuple dims = to_tuple(array.shape_);
  array.object_ = bytes < kLargeBytes
                      ? maker.function(dims)
                      : call_helper("over_bytes", recycled_bytes(bytes), maker.function, dims);
  if (framework == Framework::NumPy) {
    array.describe_numpy();
  } else {
    array.data_ = PyLong_AsVoidPtr(array.object_.attr(names().data_ptr)().ptr());
  }
  return array;
}

Array Array::copy_of(Framework framework, const Tensor& tensor) {
  Array array = allocate(framework, tensor.dtype(), tensor.shape());
  if (array.unpacked()) {
    array.write(tensor);
  } else {
    std::ranges::copy(tensor.bytes(), static_cast<std::byte*>(array.data_));
  }
  return array;
}

Shape Array::logical_shape() const {
  if (bit_width(dtype_) != 4 || unpacked()) return shape_;
  Shape shape = shape_.empty() ? Shape{1} : shape_;
  shape.back() *= 2;
  return shape;
}

Tensor Array::read() const {
  if (dense_ && !unpacked()) return Tensor::view(dtype_, logical_shape(), data_);
  const nb::gil_scoped_release unlocked;
  const Tensor stored =
      dense_ ? Tensor::view(stored_dtype(), shape_, data_) : gather(stored_dtype(), shape_, data_, strides_);
  return unpacked() ? pack_nibbles(stored, dtype_) : stored.reinterpreted(dtype_, logical_shape());
}

Tensor Array::target() const {
  return dense_ && !unpacked() ? read() : Tensor::allocate(dtype_, logical_shape());
}

OutputMemory Array::memory(std::string_view name) const {
  if (dense_) return {name, data_, byte_size(stored_dtype(), shape_)};
  return {name, data_, bit_width(stored_dtype()) / 8, shape_, strides_};
}

void Array::write(const Tensor& target) const {
  if (dense_ && !unpacked()) return;
  const nb::gil_scoped_release unlocked;
  if (dense_)
    return unpack_nibbles(target,
                          {static_cast<std::uint8_t*>(data_), static_cast<std::size_t>(target.size())});
  scatter(unpacked() ? unpack_nibbles(target) : target.reinterpreted(stored_dtype(), shape_), data_,
          strides_);
}

}  // namespace npuref::python
