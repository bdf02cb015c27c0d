#include "npuref/infer/inference.h"
#include "npuref/infer/mx_types.h"

namespace npuref::rules::rms_norm_dynamic_mx_quant {
namespace {

OutputTypes output_types(const Call& call, const Checker& check) {
  const Tensor& x = call.input("x");
  const Tensor& gamma = call.input("gamma");
  const DType dst_type = mx::check_target(call, check);
  check.in_range("scale_alg", "scale_alg", call.integer("scale_alg"), 0, bit_width(dst_type) == 8 ? 1 : 0);
  check(gamma.dtype() == x.dtype() || gamma.dtype() == DType::Float32, "gamma_dtype",
        "gamma is {}; it must be float32 or {}, as x is", to_string(gamma.dtype()), to_string(x.dtype()));
  Shape length = check.shape("gamma_shape", "gamma", gamma, "[D]", {dim(x, -1)});
  if (call.has_input("beta")) {
    check.same_dtype("beta_dtype", "beta", call.input("beta"), "gamma", gamma);
    length = check.shape("beta_shape", "beta", call.input("beta"), "[D]", length);
  }
  Shape y = x.shape();
  Shape rstd = y;
  if (!is_unknown_rank(y)) {
    y.back() = length[0];
    rstd.back() = 1;
  }
  return {{dst_type, y},
          {DType::Float8E8M0, mx::scale_shape(check, y, -1)},
          {DType::Float32, rstd, call.flag("output_rstd")}};
}

}  // namespace

Signature signature() {
  const std::vector<DType> weights = {DType::BFloat16, DType::Float16, DType::Float32};
  return {.name = "RmsNormDynamicMxQuant",
          .summary = "Normalises each row by its root mean square, then quantises it in blocks of 32.",
          .inputs = {{"x", {DType::BFloat16, DType::Float16}, "[..., D], of rank 1 to 7"},
                     {"gamma", weights, "[D]"},
                     {"beta", weights, "[D]", Arity::Optional}},
          .outputs = {{"y", "dst_type, shaped as x"},
                      {"mxscale", "E8M0 [..., ceil(D/64), 2]"},
                      {"rstd", "float32 [..., 1], if output_rstd is true"}},
          .attributes = {{"epsilon", AttributeType::Float, 1e-6, "added to the mean square"},
                         {"scale_alg", AttributeType::Int, 0, "0 OCP, 1 round up (FP8)"},
                         {"round_mode", AttributeType::String, "rint", "rint, round or floor"},
                         {"dst_type", AttributeType::DType, 40, "35 e5m2, 36 e4m3fn, 40 e2m1, 41 e1m2"},
                         {"output_rstd", AttributeType::Bool, false, "whether rstd is produced"}},
          .chips = {Soc::Ascend950}};
}

ShapeRules shape_rules() {
  return {.rules = {rank_rule("x_rank", "x", 1, mx::kMaxRank),
                    {"dst_type", "dst_type is 35, 36, 40 or 41"},
                    {"round_mode", "round_mode is rint, round or floor"},
                    {"scale_alg", "scale_alg is 0, or 1 for FP8"},
                    {"gamma_dtype", "gamma is float32 or has the dtype of x"},
                    {"gamma_shape", "gamma is [D]"},
                    {"beta_dtype", "beta has the dtype of gamma"},
                    {"beta_shape", "beta is [D]"}},
          .infer = output_types,
          .device_limits = [](const Call& call, Soc /*soc*/, LimitList& limit) {
            mx::limit_target(call, limit);
          }};
}

}  // namespace npuref::rules::rms_norm_dynamic_mx_quant
