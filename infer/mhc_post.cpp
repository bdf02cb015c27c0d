#include "npuref/infer/mhc_sizes.h"

namespace npuref::rules::mhc_post {
namespace {

OutputTypes output_types(const Call& call, const Checker& check) {
  const Tensor& x = call.input("x");
  check.same_dtype("h_out_dtype", "h_out", call.input("h_out"), "x", x);
  mhc::TokenDims tokens(call, check, x);
  const std::int64_t width = tokens.check("h_out", {dim(x, -1)})[0];
  std::int64_t n = tokens.check("h_post", {dim(x, -2)})[0];
  n = tokens.check_square("h_res", n);
  return {{x.dtype(), tokens.followed_by({n, width})}};
}

void limits(const Call& call, Soc soc, LimitList& limit) {
  const Tensor& x = call.input("x");
  mhc::limit_to_some_tokens(x, limit);
  if (soc == Soc::Ascend950) {
    limit.in_range("n", dim(x, -2), 1);
    limit.in_range("D", dim(x, -1), 1);
    return;
  }
  if (!call.has_input("h_res")) limit.add("h_res is missing; it must be given");
  limit.in_range("n", dim(x, -2), 4, 4);
  limit.multiple_of("D", dim(x, -1), 128);
  limit.in_range("D", dim(x, -1), 1, 100000);
}

}  // namespace

Signature signature() {
  const std::vector<DType> halves = {DType::BFloat16, DType::Float16};
  return {.name = "MhcPost",
          .summary = "Mixes a token's n residual streams and adds a layer's output to each of them.",
          .inputs = {{"x", halves, "[T, n, D] or [B, S, n, D]"},
                     {"h_res", {DType::Float32}, "[..., n, n]", Arity::Optional},
                     {"h_out", halves, "[..., D]"},
                     {"h_post", {DType::Float32}, "[..., n]"}},
          .outputs = {{.name = "y", .type = "as x", .alias = "out"}},
          .chips = {Soc::Ascend950, Soc::Ascend910B}};
}

ShapeRules shape_rules() {
  return {.rules = {rank_rule("x_rank", "x", 3, 4),
                    {"h_out_dtype", "h_out has the dtype of x"},
                    {"h_out_shape", "h_out is [..., D]"},
                    {"h_post_shape", "h_post is [..., n]"},
                    {"h_res_shape", "h_res is [..., n, n]"}},
          .infer = output_types,
          .device_limits = limits};
}

}  // namespace npuref::rules::mhc_post
