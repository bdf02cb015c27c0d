#include <algorithm>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/core/convert.h"
#include "npuref/core/float_environment.h"
#include "npuref/kernels/row_sum.h"
#include "npuref/kernels/sequences.h"

namespace npuref::kernels {
namespace {

// Cuts the output, taken as [M * N, D], into groups of rows whose inputs are evenly spaced: the heads of a
// window or, with one head, the windows of a sequence.
class RowGroups {
 public:
  struct Group {
    std::int64_t first_row;
    std::int64_t first_token;
    Range rows;  // those that were asked for, counted from first_row
  };

  explicit RowGroups(const Call& call)
      : stride_(call.integer("compressStride")),
        heads_(call.input("input").shape()[1]),
        by_sequence_(heads_ == 1 && stride_ <= call.integer("compressBlockSize")),
        sequences_(sequences_with_windows(call)) {}

  // How far apart a group's inputs are, in rows of D.
  std::int64_t spacing() const { return by_sequence_ ? stride_ : 1; }

  template <class Body>
  void for_each(Range rows, const Body& body) const {
    std::int64_t window = rows.begin / heads_;
    auto sequence = std::partition_point(sequences_.begin(), sequences_.end(),
                                         [&](const Sequence& s) { return s.windows.end <= window; });
    while (window * heads_ < rows.end) {
      if (window == sequence->windows.end) ++sequence;
      const std::int64_t next = by_sequence_ ? sequence->windows.end : window + 1;
      const std::int64_t row = window * heads_;
      body(Group{row,
                 sequence->first_token + (window - sequence->windows.begin) * stride_,
                 {std::max<std::int64_t>(rows.begin - row, 0), std::min(rows.end, next * heads_) - row}});
      window = next;
    }
  }

 private:
  std::int64_t stride_;
  std::int64_t heads_;
  bool by_sequence_;
  std::vector<Sequence> sequences_;
};

ReadAhead read_ahead(const RowSum& job, std::int64_t token_bytes, const RowGroups& groups, const Tile& next) {
  ReadAhead ahead;
  if (next.cells() == 0) return ahead;
  // Where windows overlap, the tile before has brought in the first tokens of this one.
  const std::byte* cached_end = job.terms.front();
  if (next.rows.begin > 0) {
    groups.for_each({next.rows.begin - 1, next.rows.begin}, [&](const RowGroups::Group& group) {
      cached_end = job.terms.back() + (group.first_token + 1) * token_bytes;
    });
  }
  groups.for_each(next.rows, [&](const RowGroups::Group& group) {
    const std::int64_t offset =
        group.first_token * token_bytes + group.rows.begin * job.row_bytes + 2 * next.columns.begin;
    const std::int64_t bytes = (group.rows.size() - 1) * job.row_bytes + 2 * next.columns.size();
    if (bytes >= token_bytes) {
      const std::byte* const start = std::max(job.terms.front() + offset, cached_end);
      ahead.add(start, job.terms.back() + offset + bytes - start);
    } else {
      for (const std::byte* term : job.terms) ahead.add(term + offset, bytes);
    }
  });
  return ahead;
}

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

  const RowGroups groups(call);
  std::vector<float> weights(weight.size() + RowSum::kWeightPadding);
  read_values(weight, 0, std::span(weights).first(weight.size()));
  const auto terms = spaced_terms(input.bytes().data(), block, token_bytes);
  const RowSum first_group{.dtype = input.dtype(),
                           .rounding = Rounding::NearestAway,
                           .terms = terms,
                           .row_bytes = groups.spacing() * width * 2,
                           .readable_bytes = std::ssize(input.bytes()) - (block - 1) * token_bytes,
                           .weights = weights.data(),
                           .weight_row_stride = heads == 1 ? 0 : 1,
                           .weight_term_stride = heads,
                           .output = output.mutable_bytes().data(),
                           .width = width,
                           .streams = exceeds_cache(std::ssize(input.bytes()) + std::ssize(output.bytes()))};

  const RowSumFunction row_sum = choose_row_sum();
  const Grid grid{
      .rows = output.shape()[0] * heads, .columns = width, .cell_bytes = 2 * block, .row_step = heads};
  for_each_tile(grid, [&](const Tile& tile, const Tile& next) {
    ReadAhead ahead = read_ahead(first_group, token_bytes, groups, next);
    Prefetcher prefetcher = ahead.start(tile.cells() * grid.cell_bytes);
    RowSum job = first_group;
    groups.for_each(tile.rows, [&](const RowGroups::Group& group) {
      job.offset = group.first_token * token_bytes;
      job.output = first_group.output + group.first_row * width * 2;
      row_sum(job, {group.rows, tile.columns}, prefetcher);
    });
  });
}

}  // namespace npuref::kernels
