#include <algorithm>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/infer/schedule_context.h"
#include "npuref/infer/token_types.h"
#include "npuref/kernels/row_sum.h"

namespace npuref::kernels {
namespace {

// The routed experts' weights, each row followed by the shared expert's 1.
std::vector<float> slot_weights(const Tensor& scales, Range rows) {
  const std::int64_t routed = scales.shape()[1];
  std::vector<float> weights(rows.size() * (routed + 1) + RowSum::kWeightPadding, 1.0F);
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    std::copy_n(scales.as<float>().data() + (rows.begin + row) * routed, routed,
                &weights[row * (routed + 1)]);
  }
  return weights;
}

void combine(const Call& call, std::int64_t batch, Tensor& y) {
  if (y.bytes().empty()) return;
  const Tensor& tokens = call.input("token_data");
  const Tensor& scales = call.input("expert_scales");
  const DType dtype = kTokenTypes[call.integer("token_dtype")];
  const std::int64_t hidden = y.shape()[1];
  const std::int64_t slots = tokens.shape()[2];
  const std::int64_t slot_bytes = ceil_div(hidden * bit_width(dtype), 8);
  const std::int64_t row_bytes = slots * slot_bytes;
  const bool has_scales = bit_width(dtype) < 16;
  const std::int64_t scales_per_slot = has_scales ? scales.shape()[2] : 1;

  const auto terms = spaced_terms(tokens.bytes().data(), slots, slot_bytes);
  const RowSumFunction row_sum = choose_row_sum();
  const std::int64_t batch_offset = batch * y.shape()[0] * row_bytes;
  const Grid grid{.rows = y.shape()[0], .columns = hidden, .cell_bytes = ceil_div(row_bytes, hidden) + 2};
  for_each_tile(grid, [&](const Tile& tile, const Tile& next) {
    ReadAhead ahead;
    if (has_scales && next.columns.begin == 0) {
      ahead.add(scales.bytes().data() + next.rows.begin * slots * scales_per_slot,
                next.rows.size() * slots * scales_per_slot);
    }
    const std::int64_t next_offset =
        batch_offset + next.rows.begin * row_bytes + next.columns.begin * bit_width(dtype) / 8;
    if (next.columns.size() == hidden) {
      ahead.add(terms.front() + next_offset, next.rows.size() * row_bytes);
    } else if (next.cells() > 0) {
      for (const std::byte* term : terms) ahead.add(term + next_offset, next.cells() * bit_width(dtype) / 8);
    }

    Prefetcher prefetcher = ahead.start(tile.cells() * slots * bit_width(dtype) / (has_scales ? 4 : 8));

    const Range rows = tile.rows;
    RowSum job{.dtype = dtype,
               .terms = terms,
               .offset = batch_offset + rows.begin * row_bytes,
               .row_bytes = row_bytes,
               .readable_bytes = std::ssize(tokens.bytes()) - (slots - 1) * slot_bytes,
               .weight_row_stride = slots * scales_per_slot,
               .weight_term_stride = scales_per_slot,
               .output = y.mutable_bytes().data() + rows.begin * hidden * 2,
               .width = hidden,
               .streams = exceeds_cache(grid.rows * row_bytes + std::ssize(y.bytes()))};
    std::vector<float> weights;
    if (!has_scales) {
      weights = slot_weights(scales, rows);
      job.weights = weights.data();
    } else {
      job.scales = scales.as<std::uint8_t>().data() + rows.begin * job.weight_row_stride;
    }
    row_sum(job, {{0, rows.size()}, tile.columns}, prefetcher);
  });
}

void copy_bytes(const Tensor& from, Tensor& to) {
  std::copy(from.bytes().begin(), from.bytes().end(), to.mutable_bytes().begin());
}

}  // namespace

void attention_worker_combine(const Call& call, std::span<Tensor> outputs) {
  const Tensor& context = call.input("schedule_context");
  const bool need_schedule = call.integer("need_schedule") == 1;
  const std::uint32_t batch = schedule_context::micro_batch(context, need_schedule);
  combine(call, batch, outputs[0]);

  // Unsigned, so that the largest id wraps.
  outputs[1].as_mutable<std::uint32_t>()[0] = call.input("layer_id").as<std::uint32_t>()[0] + 1;
  copy_bytes(context, outputs[2]);
  if (outputs[3].has_data()) copy_bytes(call.input("token_info"), outputs[3]);
  if (need_schedule) {
    schedule_context::kMicroBatchId.write(outputs[2], batch);
    const std::span<std::int32_t> flags = outputs[3].as_mutable<std::int32_t>();
    const std::int64_t per_batch = std::ssize(flags) / outputs[3].shape()[0];
    std::fill_n(flags.begin() + batch * per_batch, per_batch, 0);
  }
}

}  // namespace npuref::kernels
