#include "npuref/core/strided.h"

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/core/parallel.h"

namespace npuref {
namespace {

using Strides = std::span<const std::int64_t>;

// The leading axes that must be stepped through, and the bytes that lie together behind them.
struct Runs {
  std::size_t axes;
  std::int64_t bytes;
};

Runs runs_of(DType dtype, const Shape& shape, Strides strides) {
  Runs runs{shape.size(), bit_width(dtype) / 8};
  while (runs.axes > 0 && (shape[runs.axes - 1] == 1 || strides[runs.axes - 1] == runs.bytes)) {
    runs.bytes *= shape[--runs.axes];
  }
  return runs;
}

// Calls copy(dense offset, strided offset, bytes) for every run. A constant size lets the copy be inlined.
template <class Copy>
void for_each_run(DType dtype, const Shape& shape, Strides strides, const Copy& copy) {
  if (byte_size(dtype, shape) == 0) return;
  const Runs runs = runs_of(dtype, shape, strides);
  if (runs.axes == 0) return copy(0, 0, runs.bytes);
  const std::size_t last = runs.axes - 1;
  const std::int64_t length = shape[last];
  const auto copy_line = [&](std::int64_t line, auto bytes) {
    std::int64_t start = 0;
    std::int64_t rest = line;
    for (std::size_t axis = last; axis-- > 0; rest /= shape[axis])
      start += rest % shape[axis] * strides[axis];
    for (std::int64_t i = 0; i < length; ++i)
      copy((line * length + i) * bytes, start + i * strides[last], bytes);
  };
  constexpr std::int64_t kBytesPerTask = 256 << 10;
  parallel_for(element_count(std::span(shape).first(last)), kBytesPerTask / (length * runs.bytes),
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t line = begin; line < end; ++line) {
                   switch (runs.bytes) {
                     case 1: copy_line(line, std::integral_constant<int, 1>{}); break;
                     case 2: copy_line(line, std::integral_constant<int, 2>{}); break;
                     case 4: copy_line(line, std::integral_constant<int, 4>{}); break;
                     default: copy_line(line, runs.bytes);
                   }
                 }
               });
}

}  // namespace

bool is_dense(DType dtype, const Shape& shape, const void* data, Strides strides) {
  return byte_size(dtype, shape) == 0 ||
         (reinterpret_cast<std::uintptr_t>(data) % (bit_width(dtype) / 8) == 0 &&
          runs_of(dtype, shape, strides).axes == 0);
}

Tensor gather(DType dtype, const Shape& shape, const void* data, Strides strides) {
  Tensor tensor = Tensor::allocate(dtype, shape);
  std::byte* to = tensor.mutable_bytes().data();
  const auto* from = static_cast<const std::byte*>(data);
  for_each_run(dtype, shape, strides, [=](std::int64_t dense, std::int64_t strided, std::int64_t bytes) {
    std::memcpy(to + dense, from + strided, bytes);
  });
  return tensor;
}

void check_writable(const Shape& shape, Strides strides) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) throw Error("an output's memory must not have a stride of 0");
  }
}

void scatter(const Tensor& tensor, void* data, Strides strides) {
  auto* to = static_cast<std::byte*>(data);
  const std::byte* from = tensor.bytes().data();
  for_each_run(tensor.dtype(), tensor.shape(), strides,
               [=](std::int64_t dense, std::int64_t strided, std::int64_t bytes) {
                 std::memcpy(to + strided, from + dense, bytes);
               });
}

}  // namespace npuref
