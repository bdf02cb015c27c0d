#include <cmath>

#include "npuref/infer/inference.h"
#include "npuref/infer/mx_types.h"

namespace npuref::rules::dynamic_mx_quant {
namespace {

void check_scale_rule(const Call& call, const Checker& check, DType dst_type) {
  const std::int64_t algorithm = call.integer("scale_alg");
  const std::int64_t other = bit_width(dst_type) == 8 ? 1 : dst_type == DType::Float4E2M1 ? 2 : 0;
  if (algorithm != 0 && algorithm != other) {
    check.fail("scale_alg", "scale_alg is {}; for {} it must be 0{}", algorithm, to_string(dst_type),
               other == 0 ? "" : fmt::format(" or {}", other));
  }
  for (const std::string_view name : {"dst_type_max", "max_low_bound"}) {
    const float value = call.real(name);
    check(std::isfinite(value) && value >= 0, name, "{} is {}; it must be finite and not negative", name,
          value);
  }
  check(algorithm == 1 || call.real("max_low_bound") == 0, "max_low_bound",
        "max_low_bound is {}; it must be 0 unless scale_alg is 1", call.real("max_low_bound"));
}

OutputTypes output_types(const Call& call, const Checker& check) {
  const Shape& x = call.input("x").shape();
  const std::int64_t blocksize = call.integer("blocksize");
  const DType dst_type = mx::check_target(call, check);
  check_scale_rule(call, check, dst_type);
  return {{dst_type, x}, {DType::Float8E8M0, mx::scale_shape(check, x, call.integer("axis"), blocksize)}};
}

void limits(const Call& call, Soc /*soc*/, LimitList& limit) {
  const Tensor& x = call.input("x");
  const std::int64_t blocksize = call.integer("blocksize");
  limit.multiple_of("blocksize", blocksize, 32);
  limit.in_range("blocksize", blocksize, 1, 1024);
  if (call.integer("scale_alg") == 2)
    limit.require(blocksize == 32, "blocksize", blocksize, "32 for scale_alg 2");
  if (x.dtype() == DType::Float32) {
    const std::int64_t length = dim(x, call.integer("axis"));
    limit.require(blocksize == 32, "blocksize", blocksize, "32 for float32 x");
    limit.require(length >= 32, "x's length along axis", length, "at least 32 for float32 x");
  }
  mx::limit_target(call, limit);
  const float top = call.real("dst_type_max");
  if (top != 0 && (top < 6 || top > 12))
    limit.add(fmt::format("dst_type_max is {}; it must be 0 or from 6 to 12", top));
}

}  // namespace

Signature signature() {
  return {
      .name = "DynamicMxQuant",
      .summary = "Quantises blocks along one axis to FP8 or FP4, each with a power-of-two scale.",
      .inputs = {{"x", {DType::Float16, DType::BFloat16, DType::Float32}, "rank 1 to 7"}},
      .outputs = {{"y", "dst_type, shaped as x"},
                  {"mxscale", "E8M0, shaped as x with ceil(blocks/2) on the axis and a last dim of 2"}},
      .attributes =
          {{"axis", AttributeType::Int, -1, "the axis that is cut into blocks"},
           {"round_mode", AttributeType::String, "rint", "rint, round or floor"},
           {"dst_type", AttributeType::DType, 40, "35 e5m2, 36 e4m3fn, 40 e2m1, 41 e1m2"},
           {"blocksize", AttributeType::Int, 32, "elements in a block"},
           {"scale_alg", AttributeType::Int, 0, "0 OCP, 1 round up (FP8), 2 adjustable range (e2m1)"},
           {"dst_type_max", AttributeType::Float, 0.0F, "the target maximum of scale_alg 2; 0 means 6"},
           {"max_low_bound", AttributeType::Float, 0.0F, "a floor on the block maximum, for scale_alg 1"}},
      .chips = {Soc::Ascend950}};
}

ShapeRules shape_rules() {
  return {.rules = {{"dst_type", "dst_type is 35, 36, 40 or 41"},
                    {"round_mode", "round_mode is rint, round or floor"},
                    range_rule("blocksize", "blocksize", 1),
                    {"scale_alg", "scale_alg is 0, or 1 for FP8, or 2 for e2m1"},
                    {"dst_type_max", "dst_type_max is finite and not negative"},
                    {"max_low_bound", "max_low_bound is finite, not negative, and 0 unless scale_alg is 1"},
                    rank_rule("x_rank", "x", 1, mx::kMaxRank),
                    {"axis", "axis is in [-rank, rank)"}},
          .infer = output_types,
          .device_limits = limits};
}

}  // namespace npuref::rules::dynamic_mx_quant
