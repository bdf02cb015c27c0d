#include "npuref/infer/mhc_sizes.h"

namespace npuref::rules::mhc_pre {
namespace {

using mhc::Form;

OutputTypes output_types(const Call& call, const Checker& check) {
  const auto [n, width, columns, mixes, form, form_is_open] =
      mhc::check_sizes(call, check, &call.input("bias"));

  const Tensor& x = call.input("x");
  const auto per_token = [&](std::initializer_list<std::int64_t> tail) {
    if (is_unknown_rank(x.shape())) return unknown_rank();
    Shape shape(x.shape().begin(), x.shape().end() - 2);
    shape.insert(shape.end(), tail);
    return shape;
  };
  Shape residual = per_token({n, n});
  if (form == Form::Factorial) residual = per_token({is_known(n) ? mixes - 2 * n : kUnknownDim});
  if (form == Form::NoResidual && !is_unknown_rank(x.shape())) residual = {0};
  if (form_is_open) residual = unknown_rank();

  const bool extras = call.integer("out_flag") == 1;
  return {{x.dtype(), per_token({width})},
          {DType::Float32, per_token({n})},
          {DType::Float32, residual},
          {DType::Float32, per_token({}), extras},
          {DType::Float32, per_token({mixes}), extras},
          {DType::Float32, per_token({n}), extras}};
}

void limits(const Call& call, Soc soc, LimitList& limit) {
  const auto [n, width, columns, mixes, form, form_is_open] =
      mhc::check_sizes(call, Checker(call.signature().name), &call.input("bias"));
  mhc::limit_to_some_tokens(call.input("x"), limit);
  if (soc == Soc::Ascend950) {
    limit.require(n == 4 || n == 6 || n == 8, "n", n, "4, 6 or 8");
    limit.multiple_of("D", width, 16);
    limit.in_range("D", width, 1, 16384);
    limit.require(form != Form::Factorial, "K", mixes, "2n + n*n or 2n, as there is no factorial form");
  } else {
    limit.in_range("n", n, 4, 4);
    limit.multiple_of("D", width, 128);
    limit.in_range("D", width, 1, 100000);
    limit.in_range("op_impl_mode", call.integer("op_impl_mode"), 0, 0);
  }
}

}  // namespace

Signature signature() {
  return {.name = "MhcPre",
          .summary = "Derives a token's hyper-connection coefficients and merges its n residual streams.",
          .inputs = {{"x", {DType::BFloat16, DType::Float16}, "[T, n, D] or [B, S, n, D]"},
                     {"phi", {DType::Float32}, "[K, n*D]"},
                     {"alpha", {DType::Float32}, "[3] or [2]"},
                     {"bias", {DType::Float32}, "[K]"},
                     {"gamma", {DType::Float32}, "[n, D] or [n*D]", Arity::Optional}},
          .outputs = {{.name = "hin", .type = "[..., D], as x"},
                      {"h_post", "float32 [..., n]"},
                      {"h_res", "float32 [..., n, n], [..., n!] or [0], by form"},
                      {"inv_rms", "float32 [...], if out_flag is 1"},
                      {.name = "h_mix", .type = "float32 [..., K], if out_flag is 1", .alias = "mm_res"},
                      {"h_pre", "float32 [..., n], if out_flag is 1"}},
          .attributes = {{"out_flag", AttributeType::Int, 0, "1 also produces inv_rms, h_mix and h_pre"},
                         {"norm_eps", AttributeType::Float, 1e-6, "added to the mean square"},
                         {"hc_eps", AttributeType::Float, 1e-6, "added to h_pre"},
                         {"op_impl_mode", AttributeType::Int, 0, "0 float32 matrix product, 1 HF32"}},
          .chips = {Soc::Ascend950, Soc::Ascend910B}};
}

ShapeRules shape_rules() {
  return {.rules = mhc::with_size_rules({range_rule("out_flag", "out_flag", 0, 1),
                                         range_rule("op_impl_mode", "op_impl_mode", 0, 1),
                                         {"bias_shape", "bias is [K]"}}),
          .infer = output_types,
          .device_limits = limits};
}

}  // namespace npuref::rules::mhc_pre
