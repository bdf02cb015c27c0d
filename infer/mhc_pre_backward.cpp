#include "npuref/infer/mhc_sizes.h"

namespace npuref::rules::mhc_pre_backward {
namespace {

using mhc::Form;

// grad_h_res is shaped as MhcPre's h_res, and so by the form.
void check_residual(const Call& call, const Checker& check, const mhc::Sizes& sizes, mhc::TokenDims& tokens) {
  if (!is_known(sizes.streams) || !is_known(sizes.mixes)) return;
  if (sizes.form == Form::NoResidual) {
    check.shape("grad_h_res_shape", "grad_h_res", call.input("grad_h_res"), "[0]", {0});
  } else {
    tokens.check("grad_h_res", sizes.form == Form::Square ? Shape{sizes.streams, sizes.streams}
                                                          : Shape{sizes.mixes - 2 * sizes.streams});
  }
}

OutputTypes output_types(const Call& call, const Checker& check) {
  const Tensor& x = call.input("x");
  const mhc::Sizes sizes = mhc::check_sizes(call, check, nullptr);
  mhc::TokenDims tokens(call, check, x);
  check.same_dtype("gradient_dtype", "grad_h_in", call.input("grad_h_in"), "x", x);
  if (call.has_input("grad_x_post"))
    check.same_dtype("gradient_dtype", "grad_x_post", call.input("grad_x_post"), "x", x);
  Shape token = {sizes.streams, tokens.check("grad_h_in", {sizes.width})[0]};
  for (const std::string_view name : {"grad_h_post", "h_pre", "h_post"})
    token[0] = tokens.check(name, {token[0]})[0];
  token = tokens.check("grad_x_post", token);
  tokens.check("inv_rms", {});
  const std::int64_t mixes = tokens.check("h_mix", {sizes.mixes})[0];
  check_residual(call, check, sizes, tokens);

  const bool has_gamma = call.has_input("gamma");
  return {{x.dtype(), tokens.followed_by(token)},
          {DType::Float32, {mixes, sizes.columns}},
          {DType::Float32, {dim(call.input("alpha"), 0)}},
          {DType::Float32, {mixes}},
          {DType::Float32, has_gamma ? call.input("gamma").shape() : token, has_gamma}};
}

void limits(const Call& call, Soc soc, LimitList& limit) {
  const auto [n, width, columns, mixes, form, form_is_open] =
      mhc::check_sizes(call, Checker(call.signature().name), nullptr);
  mhc::limit_to_some_tokens(call.input("x"), limit);
  limit.require(form != Form::NoResidual, "alpha's length", 2, "3");
  limit.in_range("D", width, 1, 16384);
  if (soc == Soc::Ascend950) {
    limit.require(n == 4 || n == 6 || n == 8, "n", n, "4, 6 or 8");
    limit.multiple_of("D", width, 64);
    limit.require(form != Form::Factorial, "K", mixes, "2n + n*n, as there is no factorial form");
  } else {
    limit.in_range("n", n, 4, 4);
    limit.multiple_of("D", width, 128);
    limit.in_range("op_impl_mode", call.integer("op_impl_mode"), 0, 0);
  }
}

}  // namespace

Signature signature() {
  const std::vector<DType> halves = {DType::BFloat16, DType::Float16};
  return {
      .name = "MhcPreBackward",
      .summary = "Gives the gradients of MhcPre's inputs, from the values that it saved.",
      .inputs = {{"x", halves, "[T, n, D] or [B, S, n, D]"},
                 {"phi", {DType::Float32}, "[K, n*D]"},
                 {"alpha", {DType::Float32}, "[3] or [2]"},
                 {"grad_h_in", halves, "[..., D]"},
                 {"grad_h_post", {DType::Float32}, "[..., n]"},
                 {"grad_h_res", {DType::Float32}, "[..., n, n], [..., n!] or [0], by form"},
                 {"inv_rms", {DType::Float32}, "[T] or [B, S]"},
                 {"h_mix", {DType::Float32}, "[..., K]"},
                 {"h_pre", {DType::Float32}, "[..., n]"},
                 {"h_post", {DType::Float32}, "[..., n]"},
                 {"gamma", {DType::Float32}, "[n, D] or [n*D]", Arity::Optional},
                 {"grad_x_post", halves, "[..., n, D]", Arity::Optional}},
      .outputs = {{"grad_x", "as x"},
                  {"grad_phi", "as phi"},
                  {"grad_alpha", "as alpha"},
                  {"grad_bias", "float32 [K]"},
                  {"grad_gamma", "as gamma, if that is given"}},
      .attributes = {{"hc_eps", AttributeType::Float, 1e-6, "as given to MhcPre"},
                     {"op_impl_mode", AttributeType::Int, 0, "0 float32 matrix products, 1 HF32 allowed"}},
      .chips = {Soc::Ascend950, Soc::Ascend910B}};
}

ShapeRules shape_rules() {
  return {.rules = mhc::with_size_rules({range_rule("op_impl_mode", "op_impl_mode", 0, 1),
                                         {"gradient_dtype", "grad_h_in and grad_x_post have the dtype of x"},
                                         {"grad_h_in_shape", "grad_h_in is [..., D]"},
                                         {"grad_h_post_shape", "grad_h_post is [..., n]"},
                                         {"h_pre_shape", "h_pre is [..., n]"},
                                         {"h_post_shape", "h_post is [..., n]"},
                                         {"grad_x_post_shape", "grad_x_post is shaped as x"},
                                         {"inv_rms_shape", "inv_rms has one value for each token"},
                                         {"h_mix_shape", "h_mix is [..., K]"},
                                         {"grad_h_res_shape", "grad_h_res is shaped as MhcPre's h_res"}}),
          .infer = output_types,
          .device_limits = limits};
}

}  // namespace npuref::rules::mhc_pre_backward
