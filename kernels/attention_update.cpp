#include <algorithm>
#include <memory>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/kernels/row_sum.h"
#include "npuref/kernels/shard_weights.h"

namespace npuref::kernels {
namespace {

template <class T>
std::vector<const T*> data_of(const std::vector<Tensor>& tensors) {
  std::vector<const T*> data(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) data[i] = tensors[i].as<T>().data();
  return data;
}

}  // namespace

void attention_update(const Call& call, std::span<Tensor> outputs) {
  Tensor& output = outputs[0];
  const std::int64_t count = output.shape()[0];
  if (count == 0) return;
  float* const merged_lse = outputs[1].as_mutable<float>().data();
  const std::vector<const float*> lse = data_of<float>(call.list("lse"));
  const std::vector<const std::byte*> terms = data_of<std::byte>(call.list("go"));
  const std::int64_t shards = std::ssize(terms);
  const std::int64_t width = output.shape()[1];
  const std::int64_t element_bytes = bit_width(output.dtype()) / 8;
  const std::int64_t row_bytes = width * element_bytes;

  const ShardWeightsFunction shard_weights = choose_shard_weights();
  const RowSumFunction row_sum = choose_row_sum();
  const Grid grid{.rows = count,
                  .columns = width,
                  .cell_bytes = (shards + 1) * element_bytes,
                  .row_step = kShardWeightGroup};
  for_each_tile(grid, [&](const Tile& tile, const Tile& next) {
    ReadAhead ahead;
    for (const std::byte* term : terms) {
      ahead.add(term + next.rows.begin * row_bytes + next.columns.begin * element_bytes,
                next.cells() * element_bytes);
    }

    Prefetcher prefetcher = ahead.start(tile.cells() * shards * element_bytes);

    const auto [rows, columns] = tile;
    const std::int64_t stride = ceil_div(rows.size(), kShardWeightGroup) * kShardWeightGroup;
    const auto weights = std::make_unique_for_overwrite<float[]>((shards + 1) * stride);
    static_assert(kShardWeightGroup >= RowSum::kWeightPadding, "`merged` pads the weights");
    float* const merged = &weights[shards * stride];
    shard_weights(lse, rows, merged, weights.get(), stride);
    if (merged_lse != nullptr && columns.begin == 0)
      std::copy_n(merged, rows.size(), merged_lse + rows.begin);
    row_sum({.dtype = output.dtype(),
             .terms = terms,
             .offset = rows.begin * row_bytes,
             .row_bytes = row_bytes,
             .readable_bytes = count * row_bytes,
             .weights = weights.get(),
             .weight_row_stride = 1,
             .weight_term_stride = stride,
             .output = output.mutable_bytes().data() + rows.begin * row_bytes,
             .width = width,
             .streams = exceeds_cache((shards + 1) * count * row_bytes)},
            {{0, rows.size()}, columns}, prefetcher);
  });
}

}  // namespace npuref::kernels
