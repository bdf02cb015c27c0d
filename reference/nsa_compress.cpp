#include "npuref/reference/formula.h"
#include "npuref/reference/windows.h"

namespace npuref::reference::nsa_compress {

// output[m, h, d] = sum over k of weight[k, h] * input[first_row[m] + k, h, d]
void compute(const Call& call, Sink& sink) {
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

}  // namespace npuref::reference::nsa_compress
