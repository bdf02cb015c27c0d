#include <algorithm>

#include "npuref/reference/formula.h"
#include "npuref/reference/windows.h"

namespace npuref::reference::nsa_compress_grad {
namespace {

enum Position { kInputGrad, kWeightGrad };

// The sum of products that are exact in float32.
Bounded exact_dot(const ExactMatrix& a, const ExactMatrix& b, bool with_bound) {
  const ExactMatrix products = a * b;
  const std::span<const double> terms(products.data(), products.size());
  return {products.sum(), with_bound ? long_sum_error(terms, repeats(terms)) : 0};
}

}  // namespace

// inputGrad[t, h, d] = sum over the windows m that hold t of weight[t - first_row[m], h] * outputGrad[m, h,
// d] weightGrad[k, h] = sum over m and d of outputGrad[m, h, d] * input[first_row[m] + k, h, d]
void compute(const Call& call, Sink& sink) {
  const Tensor& input = call.input("input");
  const Tensor& gradient = call.input("outputGrad");
  const DType dtype = input.dtype();
  const std::int64_t heads = input.shape()[1];
  const std::int64_t width = input.shape()[2];
  const std::int64_t block = call.integer("compressBlockSize");
  const std::vector<std::int64_t> first_rows = enumerate_windows(call).first_rows;
  const std::int64_t windows = std::ssize(first_rows);

  if (input.size() == 0) {
    sink.declare(kInputGrad, dtype, input.shape());
  } else {
    const ValueMatrix weight = values_of(call.input("weight")).reshaped(heads, block).transpose();
    for_each_row(sink, leading_dims(input, 1), width, [&](Row& row) {
      const std::int64_t t = row.index() / heads;
      const std::int64_t h = row.index() % heads;
      const std::int64_t first = std::ranges::upper_bound(first_rows, t - block) - first_rows.begin();
      const std::int64_t count = std::ranges::upper_bound(first_rows, t) - first_rows.begin() - first;
      const Values weights =
          Values::NullaryExpr(count, [&](Eigen::Index m) { return weight(t - first_rows[first + m], h); });
      const ExactMatrix gradients = read(gradient, (first * heads + h) * width, width, count, heads * width);
      row.put({kInputGrad, dtype}, weighted_sum(gradients, weights, dtype));
    });
  }

  for_each_row(sink, {block, heads}, windows * width, [&](Row& row) {
    if (windows == 0) return row.put({kWeightGrad, dtype}, 0);
    const std::int64_t k = row.index() / heads;
    const std::int64_t h = row.index() % heads;
    ExactMatrix tokens(width, windows);
    for (std::int64_t m = 0; m < windows; ++m)
      tokens.col(m) = read(input, ((first_rows[m] + k) * heads + h) * width, width);
    const ExactMatrix gradients = read(gradient, h * width, width, windows, heads * width);
    row.put({kWeightGrad, dtype}, exact_dot(gradients, tokens, sink.wants_bounds()));
  });
}

}  // namespace npuref::reference::nsa_compress_grad
