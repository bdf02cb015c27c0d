#include "npuref/core/strided.h"

#include <algorithm>
#include <array>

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

// A line is the runs along the last axis that is stepped through. Lines are copied in tiles, so that a
// transposed array's cache lines are used whole.
constexpr std::int64_t kTileLines = 32;
constexpr std::int64_t kTileRuns = 64;

template <class Bytes, class Copy>
void copy_lines(std::span<const std::int64_t> dims, Strides strides, std::int64_t first, std::int64_t count,
                Bytes bytes, Copy copy) {
  const std::int64_t length = dims.back();
  const std::int64_t step = strides[dims.size() - 1];
  std::array<std::int64_t, kTileLines> starts{};
  for (std::int64_t line = 0; line < count; ++line) {
    std::int64_t rest = first + line;
    for (std::size_t axis = dims.size() - 1; axis-- > 0; rest /= dims[axis])
      starts[line] += rest % dims[axis] * strides[axis];
  }
  for (std::int64_t tile = 0; tile < length; tile += kTileRuns) {
    const std::int64_t end = std::min(tile + kTileRuns, length);
    for (std::int64_t line = 0; line < count; ++line) {
      const std::int64_t start = starts[line];
      for (std::int64_t i = tile; i < end; ++i)
        copy(((first + line) * length + i) * bytes, start + i * step, bytes);
    }
  }
}

// Calls copy(dense offset, strided offset, bytes) for every run. A constant size lets the copy be inlined.
template <class Copy>
void for_each_run(DType dtype, const Shape& shape, Strides strides, const Copy& copy) {
  constexpr std::int64_t kBytesPerTask = 256 << 10;
  if (byte_size(dtype, shape) == 0) return;
  const Runs runs = runs_of(dtype, shape, strides);
  if (runs.axes == 0) return copy(0, 0, runs.bytes);
  const auto dims = std::span(shape).first(runs.axes);
  const std::int64_t lines_per_task = std::max(kBytesPerTask / (dims.back() * runs.bytes), kTileLines);
  parallel_for(element_count(dims) / dims.back(), lines_per_task, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t first = begin; first < end; first += kTileLines) {
      const auto copy_sized = [&](auto bytes) {
        copy_lines(dims, strides, first, std::min(kTileLines, end - first), bytes, copy);
      };
      switch (runs.bytes) {
        case 1: copy_sized(std::integral_constant<int, 1>{}); break;
        case 2: copy_sized(std::integral_constant<int, 2>{}); break;
        case 4: copy_sized(std::integral_constant<int, 4>{}); break;
        default: copy_sized(runs.bytes);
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

void scatter(const Tensor& tensor, void* data, Strides strides) {
  auto* to = static_cast<std::byte*>(data);
  const std::byte* from = tensor.bytes().data();
  for_each_run(tensor.dtype(), tensor.shape(), strides,
               [=](std::int64_t dense, std::int64_t strided, std::int64_t bytes) {
                 std::memcpy(to + strided, from + dense, bytes);
               });
}

}  // namespace npuref
