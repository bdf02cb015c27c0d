#include <algorithm>
#include <cmath>

#include "npuref/core/call.h"
#include "npuref/core/float_environment.h"
#include "npuref/kernels/mx_encode.h"

namespace npuref::kernels {
namespace {

// Rule C narrows the maximum to bfloat16 in a way that depends on the device's choice of kernel.
MxScaleRule adjustable_range_rule(const MxEncoding& job, bool last_axis, float target_max) {
  const bool truncates = job.x_dtype == DType::Float32 && last_axis;
  const bool stays_wide = job.x_dtype == DType::Float16 && !last_axis && job.length < 32 && job.inner <= 128;
  return {.narrowing = truncates || stays_wide ? Rounding::TowardZero : Rounding::NearestEven,
          .kept_bits = stays_wide ? 0xFFFFFFFF : 0xFFFF0000,
          .carry = 0x7FFFFFU - (target_max == 7 ? 0x600000 : 0x400000),
          .emax = 2};
}

MxScaleRule scale_rule(const Call& call, const MxEncoding& job, bool last_axis) {
  if (const std::int64_t algorithm = call.integer("scale_alg"); algorithm < 2) {
    return plain_scale_rule(job.y_dtype, algorithm, call.real("max_low_bound"));
  }
  const float target_max = call.real("dst_type_max");
  if (target_max == 0 || target_max == 6 || target_max == 7) {
    return adjustable_range_rule(job, last_axis, target_max);
  }
  return {.rounds_up = true,
          .reciprocal = static_cast<float>(kFloat32.round(1.0 / target_max)),
          .largest_zero = 0x7FFFFF};
}

ReadAhead read_ahead(const MxEncoding& job, const Tile& next) {
  ReadAhead ahead;
  const std::int64_t element_bytes = bit_width(job.x_dtype) / 8;
  const std::int64_t row_bytes = job.inner * element_bytes;
  const std::int64_t rows = job.rows_of(next.rows);
  const std::byte* const start = static_cast<const std::byte*>(job.x) +
                                 (job.first_element(next.rows.begin) + next.columns.begin) * element_bytes;
  if (next.columns.size() == job.inner) {
    ahead.add(start, rows * row_bytes);
  } else {
    for (std::int64_t row = 0; row < rows; ++row)
      ahead.add(start + row * row_bytes, next.columns.size() * element_bytes);
  }
  return ahead;
}

}  // namespace

void dynamic_mx_quant(const Call& call, std::span<Tensor> outputs) {
  const Tensor& x = call.input("x");
  if (x.bytes().empty()) return;
  const StandardFloats standard_floats;
  const std::span<const std::int64_t> shape = x.shape();
  const std::int64_t rank = std::ssize(shape);
  const std::int64_t axis = (call.integer("axis") + rank) % rank;
  const std::int64_t blocksize = std::min(call.integer("blocksize"), shape[axis]);
  const std::span<std::uint8_t> y = outputs[0].as_mutable<std::uint8_t>();
  MxEncoding job{.x_dtype = x.dtype(),
                 .y_dtype = outputs[0].dtype(),
                 .rounding = rounding_of(call.text("round_mode")),
                 .outer = element_count(shape.first(axis)),
                 .length = shape[axis],
                 .inner = element_count(shape.subspan(axis + 1)),
                 .blocksize = blocksize,
                 .blocks = ceil_div(shape[axis], blocksize),
                 .x = x.bytes().data(),
                 .y = y.data(),
                 .scales = outputs[1].as_mutable<std::uint8_t>().data(),
                 .streams = exceeds_cache(std::ssize(x.bytes()) + std::ssize(y))};
  job.rule = scale_rule(call, job, axis == rank - 1);

  y.back() = 0;  // for the spare nibble after an odd count of FP4
  const MxEncodeFunction encode = choose_mx_encode();
  const Grid grid{.rows = job.outer * job.blocks,
                  .columns = job.inner,
                  .cell_bytes = blocksize * bit_width(x.dtype()) / 8};
  for_each_tile(grid, [&](const Tile& tile, const Tile& next) {
    ReadAhead ahead = read_ahead(job, next);
    encode(job, tile, ahead);
  });
}

}  // namespace npuref::kernels
