#include "npuref/reference/formula.h"

namespace npuref::reference {
namespace {

struct Windows {
  std::int64_t count = 0;
  std::vector<std::int64_t> first_rows;  // left empty if the rows are
};

Windows enumerate_windows(const Call& call) {
  const std::int64_t block = call.integer("compressBlockSize");
  const std::int64_t stride = call.integer("compressStride");
  const bool cumulative = call.integer("actSeqLenType") == 0;
  Windows windows;
  std::int64_t begin = 0;
  for (const std::int64_t value : call.input("actSeqLenOptional").as<std::int64_t>()) {
    const std::int64_t end = cumulative ? value : begin + value;
    if (call.input("input").bytes().empty()) {
      // Rows without elements can be too many to walk.
      windows.count += ceil_div(std::max<std::int64_t>(end - begin - (block - 1), 0), stride);
    } else {
      for (std::int64_t first = begin; block <= end - first; first += std::min(stride, end - first)) {
        windows.first_rows.push_back(first);
        ++windows.count;
      }
    }
    begin = end;
  }
  return windows;
}

}  // namespace

// output[m, h, d] = sum over k of weight[k, h] * input[first_row[m] + k, h, d]
void nsa_compress(const Call& call, Sink& sink) {
  const Tensor& input = call.input("input");
  const std::int64_t heads = input.shape()[1];
  const std::int64_t width = input.shape()[2];
  const std::int64_t block = call.integer("compressBlockSize");
  const Windows windows = enumerate_windows(call);
  if (windows.first_rows.empty()) return sink.declare(0, input.dtype(), {windows.count, heads, width});

  const ValueMatrix weight = values_of(call.input("weight")).reshaped(heads, block).transpose();
  for_each_row(sink, {windows.count, heads}, block * width, [&](Row& row) {
    const std::int64_t first_row = windows.first_rows[row.index() / heads];
    const std::int64_t h = row.index() % heads;
    const ExactMatrix window = read(input, (first_row * heads + h) * width, width, block, heads * width);
    row.put({0, input.dtype(), Rounding::NearestAway}, weighted_sum(window, weight.col(h), input.dtype()));
  });
}

}  // namespace npuref::reference
