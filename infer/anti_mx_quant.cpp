#include "npuref/infer/inference.h"
#include "npuref/infer/mx_types.h"

namespace npuref::rules::anti_mx_quant {
namespace {

OutputTypes output_types(const Call& call, const Checker& check) {
  const std::optional<DType> dtype = find_dtype(call.integer("dst_type"));
  check(dtype == DType::BFloat16 || dtype == DType::Float16 || dtype == DType::Float32, "dst_type",
        "dst_type is {}; it must be 27 (bfloat16), 1 (float16) or 0 (float32)", call.integer("dst_type"));
  const Shape& x = call.input("x").shape();
  const Shape scales = mx::scale_shape(check, x, call.integer("axis"));
  if (!is_unknown_rank(x)) {
    check.shape("mxscale_shape", "mxscale", call.input("mxscale"),
                "shaped as x, with ceil(length / 64) on the axis and a new last dim of 2", scales);
  }
  return {{*dtype, x}};
}

void limits(const Call& call, Soc /*soc*/, LimitList& limit) {
  const Tensor& x = call.input("x");
  const std::int64_t axis = call.integer("axis");
  if (!is_unknown_rank(x.shape()) && axis != -1 && axis != std::ssize(x.shape()) - 1)
    limit.add(fmt::format("axis is {}; it must be the last", axis));
  if (bit_width(x.dtype()) == 4)
    limit.require(dim(x, -1) % 2 == 0, "x's last dim", dim(x, -1), "even for FP4");
}

}  // namespace

Signature signature() {
  return {
      .name = "AntiMxQuant",
      .summary = "Restores FP8 or FP4 blocks of 32 elements, each with a power-of-two scale, to floats.",
      .inputs =
          {{"x", {DType::Float8E4M3, DType::Float8E5M2, DType::Float4E2M1, DType::Float4E1M2}, "rank 1 to 7"},
           {"mxscale", {DType::Float8E8M0}, "as x, with ceil(blocks/2) on the axis and a last dim of 2"}},
      .outputs = {{"y", "dst_type, shaped as x"}},
      .attributes = {{"axis", AttributeType::Int, -1, "the axis that was cut into blocks"},
                     {"dst_type", AttributeType::DType, 27, "27 bfloat16, 1 float16, 0 float32"}},
      .chips = {Soc::Ascend950}};
}

ShapeRules shape_rules() {
  return {.rules = {rank_rule("x_rank", "x", 1, mx::kMaxRank),
                    {"dst_type", "dst_type is 0, 1 or 27"},
                    {"axis", "axis is in [-rank, rank)"},
                    {"mxscale_shape", "mxscale is shaped as DynamicMxQuant makes it for blocks of 32"}},
          .infer = output_types,
          .device_limits = limits};
}

}  // namespace npuref::rules::anti_mx_quant
