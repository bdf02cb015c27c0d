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
  explicit Windows(const Call& call)
      : stride_(call.integer("compressStride")), heads_(call.input("input").shape()[1]) {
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

  // Calls body(window, its first token, its heads) for `rows` of the output, taken as [M * N, D].
  template <class Body>
  void for_each(Range rows, const Body& body) const {
    std::int64_t window = rows.begin / heads_;
    auto sequence = std::partition_point(sequences_.begin(), sequences_.end(),
                                         [&](const Sequence& s) { return s.windows.end <= window; });
    for (std::int64_t row = window * heads_; row < rows.end; row += heads_, ++window) {
      if (window == sequence->windows.end) ++sequence;
      body(window, sequence->first_token + (window - sequence->windows.begin) * stride_,
           Range{std::max<std::int64_t>(rows.begin - row, 0), std::min(rows.end - row, heads_)});
    }
  }

 private:
  struct Sequence {
    std::int64_t first_token;
    Range windows;
  };

  std::int64_t stride_;
  std::int64_t heads_;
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
  const Grid grid{
      .rows = output.shape()[0] * heads, .columns = width, .cell_bytes = 2 * block, .row_step = heads};
  for_each_tile(grid, [&](const Tile& tile, const Tile& next) {
    ReadAhead ahead;
    // Where windows overlap, the first rows of the next tile are in cache already.
    const std::byte* cached_end = input.bytes().data();
    windows.for_each({tile.rows.end - 1, tile.rows.end}, [&](std::int64_t, std::int64_t token, Range) {
      cached_end += (token + block) * token_bytes;
    });
    windows.for_each(next.rows, [&](std::int64_t /*window*/, std::int64_t token, Range part) {
      const std::int64_t offset = token * token_bytes + 2 * (part.begin * width + next.columns.begin);
      const std::int64_t bytes = 2 * part.size() * next.columns.size();
      if (bytes == token_bytes) {
        const std::byte* const start = std::max(terms.front() + offset, cached_end);
        ahead.add(start, terms.back() + offset + bytes - start);
      } else {
        for (const std::byte* term : terms) ahead.add(term + offset, bytes);
      }
    });
    Prefetcher prefetcher = ahead.start(tile.cells() * grid.cell_bytes);
    RowSum job = first_window;
    windows.for_each(tile.rows, [&](std::int64_t window, std::int64_t token, Range part) {
      job.offset = token * token_bytes;
      job.output = first_window.output + window * token_bytes;
      row_sum(job, {part, tile.columns}, prefetcher);
    });
  });
}

}  // namespace npuref::kernels
