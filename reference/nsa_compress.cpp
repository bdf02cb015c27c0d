#include "npuref/core/parallel.h"
#include "npuref/reference/arrays.h"
#include "npuref/reference/error_bounds.h"
#include "npuref/reference/reference.h"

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

// A sum that is exact in any order has no error. That shows only at a tie, where it tells a device that
// rounds the other way from one whose sum fell just short.
void tighten_at_ties(const Tensor& input, std::int64_t first_row, const Eigen::ArrayXXd& weight,
                     const Eigen::ArrayXXd& sum, Eigen::ArrayXXd& bound) {
  const FloatFormat& format = *float_format(input.dtype());
  std::vector<double> terms(weight.cols());
  for (Eigen::Index i = 0; i < sum.size(); ++i) {
    if (std::abs(sum(i) - format.round(sum(i))) != format.ulp(sum(i)) / 2) continue;
    for (Eigen::Index k = 0; k < weight.cols(); ++k) {
      read_values(input, (first_row + k) * sum.size() + i, std::span(&terms[k], 1));
      terms[k] *= weight(i / sum.rows(), k);
    }
    if (sums_exactly(terms)) bound(i) = 0;
  }
}

}  // namespace

// output[m, h, d] = sum over k of weight[k, h] * input[first_row[m] + k, h, d]
void nsa_compress(const Call& call, Sink& sink) {
  const Tensor& input = call.input("input");
  const std::int64_t heads = input.shape()[1];
  const std::int64_t width = input.shape()[2];
  const Windows windows = enumerate_windows(call);
  sink.declare(0, input.dtype(), {windows.count, heads, width}, Rounding::NearestAway);
  if (windows.first_rows.empty()) return;

  const Eigen::ArrayXXd weight = load(call.input("weight"), 0, heads, call.integer("compressBlockSize"));
  const bool with_bounds = sink.wants_bounds();
  parallel_for(
      windows.count, 8 * kTaskElements / (weight.size() * width), [&](std::int64_t begin, std::int64_t end) {
        Eigen::ArrayXXd token(width, heads);
        Eigen::ArrayXXd sum;
        Eigen::ArrayXXd magnitude;
        Eigen::ArrayXXd bound;
        for (std::int64_t window = begin; window < end; ++window) {
          sum.setZero(width, heads);
          if (with_bounds) magnitude.setZero(width, heads);
          for (Eigen::Index k = 0; k < weight.cols(); ++k) {
            const std::int64_t offset = (windows.first_rows[window] + k) * token.size();
            add_weighted(input, offset, weight.col(k), width, sum);
            if (!with_bounds) continue;
            load(input, offset, token);
            for (Eigen::Index h = 0; h < heads; ++h)
              magnitude.col(h) += finite_abs(weight(h, k) * token.col(h));
          }
          // Products of 16-bit floats are exact in float32, so only the additions round.
          if (with_bounds) {
            bound =
                sum.binaryExpr(magnitude, [&](double s, double m) { return sum_error(s, m, weight.cols()); });
            tighten_at_ties(input, windows.first_rows[window], weight, sum, bound);
          }
          sink.put(0, window * sum.size(), span_of(sum), span_of(bound));
        }
      });
}

}  // namespace npuref::reference
