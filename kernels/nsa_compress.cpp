#include <algorithm>
#include <vector>

#include "npuref/core/convert.h"
#include "npuref/core/float_environment.h"
#include "npuref/kernels/kernels.h"
#include "npuref/kernels/row_sum.h"

namespace npuref::kernels {
namespace {

// Finds the first token of any window, with one entry for each sequence that has some.
class Windows {
 public:
  explicit Windows(const Call& call) : stride_(call.integer("compressStride")) {
    const std::int64_t block = call.integer("compressBlockSize");
    const bool cumulative = call.integer("actSeqLenType") == 0;
    std::int64_t token = 0;
    std::int64_t window = 0;
    for (const std::int64_t value : call.input("actSeqLenOptional").as<std::int64_t>()) {
      const std::int64_t length = cumulative ? value - token : value;
      if (length >= block) {
        const std::int64_t count = (length - block) / stride_ + 1;
        sequences_.push_back({token, {window, window + count}});
        window += count;
      }
      token += length;
    }
  }

  // Calls body(window, its first token).
  template <class Body>
  void for_each(Range windows, const Body& body) const {
    auto sequence = std::partition_point(sequences_.begin(), sequences_.end(),
                                         [&](const Sequence& s) { return s.windows.end <= windows.begin; });
    for (std::int64_t window = windows.begin; window < windows.end; ++window) {
      if (window == sequence->windows.end) ++sequence;
      body(window, sequence->first_token + (window - sequence->windows.begin) * stride_);
    }
  }

 private:
  struct Sequence {
    std::int64_t first_token;
    Range windows;
  };

  std::int64_t stride_;
  std::vector<Sequence> sequences_;
};

}  // namespace

void nsa_compress(const Call& call, std::span<Tensor> outputs) {
  Tensor& output = outputs[0];
  if (output.bytes().empty()) return;
  const StandardFloats standard_floats;
  const Tensor& input = call.input("input");
  const Tensor& weight = call.input("weight");
  const std::int64_t block = weight.shape()[0];
  const std::int64_t heads = input.shape()[1];
  const std::int64_t width = input.shape()[2];
  const std::int64_t token_bytes = heads * width * 2;

  std::vector<float> weights(weight.size());
  read_values(weight, 0, weights);
  const auto terms = spaced_terms(input.bytes().data(), block, token_bytes);
  const RowSum first_window{.dtype = input.dtype(),
                            .rounding = Rounding::NearestAway,
                            .terms = terms,
                            .row_bytes = width * 2,
                            .readable_bytes = std::ssize(input.bytes()) - (block - 1) * token_bytes,
                            .weights = weights.data(),
                            .weight_row_stride = 1,
                            .weight_term_stride = heads,
                            .output = output.mutable_bytes().data(),
                            .width = width};

  const Windows windows(call);
  const RowSumFunction row_sum = choose_row_sum();
  for_each_tile(output.shape()[0] * heads, width, 2 * block, [&](Range rows, Range columns) {
    RowSum job = first_window;
    windows.for_each({rows.begin / heads, ceil_div(rows.end, heads)}, [&](std::int64_t window,
                                                                          std::int64_t token) {
      job.offset = token * token_bytes;
      job.output = first_window.output + window * token_bytes;
      const std::int64_t row = window * heads;
      row_sum(job, {std::max<std::int64_t>(rows.begin - row, 0), std::min(rows.end - row, heads)}, columns);
    });
  });
}

}  // namespace npuref::kernels
