#include <algorithm>

#include "npuref/infer/mhc_sizes.h"

namespace npuref::rules::mhc_sinkhorn {
namespace {

constexpr std::int64_t kPaddedRow = 8;

std::int64_t flat_size(const Checker& check, const Tensor& h_res, const Shape& factors) {
  if (!std::ranges::all_of(factors, is_known)) return kUnknownDim;
  const std::optional<std::int64_t> size = checked_product(factors);
  check(size.has_value(), "size", "h_res has shape {}; norm_out must have fewer than 2^63 elements",
        h_res.shape());
  return *size;
}

OutputTypes output_types(const Call& call, const Checker& check) {
  const Tensor& h_res = call.input("h_res");
  mhc::TokenDims tokens(call, check, h_res);
  const std::int64_t n = tokens.check_square("h_res", kUnknownDim);
  const bool traces = call.integer("out_flag") == 1;
  const auto trace = [&](std::int64_t rows) -> OutputType {
    const Shape factors = tokens.followed_by(
        {2 * call.integer("num_iters"), rows, is_known(n) ? ceil_div(n, kPaddedRow) : n, kPaddedRow});
    return {DType::Float32, {traces ? flat_size(check, h_res, factors) : 0}, traces};
  };
  return {{DType::Float32, tokens.followed_by({n, n})}, trace(n), trace(1)};
}

void limits(const Call& call, Soc /*soc*/, LimitList& limit) {
  const std::int64_t n = dim(call.input("h_res"), -1);
  mhc::limit_to_some_tokens(call.input("h_res"), limit);
  limit.require(n == 4 || n == 6 || n == 8, "n", n, "4, 6 or 8");
}

}  // namespace

Signature signature() {
  return {
      .name = "MhcSinkhorn",
      .summary = "Turns each token's matrix of logits into one whose rows and columns add up to 1.",
      .inputs =
          {{.name = "h_res", .dtypes = {DType::Float32}, .shape = "[T, n, n] or [B, S, n, n]", .alias = "x"}},
      .outputs = {{.name = "y", .type = "as h_res", .alias = "output"},
                  {"norm_out", "float32 [T * 2*num_iters * n * 8], if out_flag is 1"},
                  {"sum_out", "float32 [T * 2*num_iters * 8], if out_flag is 1"}},
      .attributes = {{"eps", AttributeType::Float, 1e-6, "added to the softmax and to every divisor"},
                     {"num_iters", AttributeType::Int, 20,
                      "how often the rows and then the columns are scaled"},
                     {"out_flag", AttributeType::Int, 0, "1 also produces every step's matrix and divisors"}},
      .chips = {Soc::Ascend950}};
}

ShapeRules shape_rules() {
  return {.rules = {range_rule("num_iters", "num_iters", 1, 100),
                    range_rule("out_flag", "out_flag", 0, 1),
                    rank_rule("h_res_rank", "h_res", 3, 4),
                    {"h_res_shape", "the last two dims of h_res are equal"}},
          .infer = output_types,
          .device_limits = limits};
}

}  // namespace npuref::rules::mhc_sinkhorn
