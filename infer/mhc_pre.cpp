#include <algorithm>
#include <array>
#include <optional>

#include "npuref/infer/checker.h"
#include "npuref/infer/inference.h"

namespace npuref {
namespace {

enum class Form { Square, Factorial, NoResidual };

// What the inputs together say of the sizes; -1 where none knows.
struct Sizes {
  std::int64_t streams = kUnknownDim;  // n
  std::int64_t width = kUnknownDim;    // D
  std::int64_t mixes = kUnknownDim;    // K
  Form form = Form::Square;
};

// K for n streams, or nothing if it overflows.
std::optional<std::int64_t> mixes_of(Form form, std::int64_t n) {
  std::int64_t residual = form == Form::NoResidual ? 0 : 1;
  if (form == Form::Square && __builtin_mul_overflow(n, n, &residual)) return std::nullopt;
  for (std::int64_t factor = 2; form == Form::Factorial && factor <= n; ++factor) {
    if (__builtin_mul_overflow(residual, factor, &residual)) return std::nullopt;
  }
  std::int64_t mixes = 0;
  if (__builtin_mul_overflow(n, 2, &mixes) || __builtin_add_overflow(mixes, residual, &mixes))
    return std::nullopt;
  return mixes;
}

// Whether some n gives this K, which grows with n.
bool is_reachable(Form form, std::int64_t mixes) {
  std::int64_t n = 1;
  for (std::int64_t step = 1LL << 61; step > 0; step /= 2) {
    const std::optional<std::int64_t> tried = mixes_of(form, n + step);
    if (tried && *tried <= mixes) n += step;
  }
  return mixes_of(form, n) == mixes;
}

// The first form that the known dims allow.
void choose_form(const Call& call, const Checker& check, Sizes& sizes) {
  const Tensor& alpha = call.input("alpha");
  const std::int64_t alphas = check.shape("alpha_shape", "alpha", alpha, "[3] or [2]", {-1})[0];
  check(alphas == kUnknownDim || alphas == 2 || alphas == 3, "alpha_shape",
        "alpha has shape {}; it must be [3] or [2]", alpha.shape());
  for (const Form form : {Form::Square, Form::Factorial, Form::NoResidual}) {
    if (!compatible(alphas, form == Form::NoResidual ? 2 : 3)) continue;
    sizes.form = form;
    if (!is_known(sizes.streams)) {
      if (!is_known(sizes.mixes) || is_reachable(form, sizes.mixes)) return;
    } else if (const auto mixes = mixes_of(form, sizes.streams); mixes && compatible(*mixes, sizes.mixes)) {
      if (form == Form::NoResidual) sizes.mixes = *mixes;
      return;
    }
  }
  check.fail("form",
             "phi has K = {} rows, with n = {} and alpha {}; K must be 2n + n*n or 2n + n! for alpha [3], "
             "and 2n for alpha [2]",
             sizes.mixes, sizes.streams, alpha.shape());
}

// n*D, if known.
std::int64_t check_streams(const Checker& check, std::string_view name, const Tensor& tensor,
                           const Sizes& sizes) {
  check(sizes.streams != 0 && sizes.width != 0, "x_empty", "{} has shape {}; n and D must be positive", name,
        tensor.shape());
  if (!is_known(sizes.streams) || !is_known(sizes.width)) return kUnknownDim;
  const std::optional<std::int64_t> columns = checked_product(std::array{sizes.streams, sizes.width});
  check(columns.has_value(), "size", "{} has shape {}; n*D must fit 64 bits", name, tensor.shape());
  return *columns;
}

Sizes check_sizes(const Call& call, const Checker& check) {
  const Tensor& x = call.input("x");
  Sizes sizes{.streams = dim(x, -2), .width = dim(x, -1)};
  std::int64_t columns = check_streams(check, "x", x, sizes);

  if (call.has_input("gamma")) {
    const Tensor& gamma = call.input("gamma");
    if (gamma.shape().size() == 1) {
      columns = check.shape("gamma_shape", "gamma", gamma, "[n, D] or [n*D]", {columns})[0];
    } else {
      const Shape dims =
          check.shape("gamma_shape", "gamma", gamma, "[n, D] or [n*D]", {sizes.streams, sizes.width});
      sizes = {.streams = dims[0], .width = dims[1]};
      columns = check_streams(check, "gamma", gamma, sizes);
    }
  }
  const Shape phi = check.shape("phi_shape", "phi", call.input("phi"), "[K, n*D]", {-1, columns});
  const auto divides = [&](std::int64_t factor) { return !is_known(factor) || phi[1] % factor == 0; };
  check(!is_known(phi[1]) || (phi[1] > 0 && divides(sizes.streams) && divides(sizes.width)), "phi_shape",
        "phi has shape {}; it must be [K, n*D], with n = {} and D = {}", phi, sizes.streams, sizes.width);

  // The form is judged on phi's K first, so that a wrong phi is not blamed on bias.
  sizes.mixes = phi[0];
  if (is_known(sizes.mixes)) choose_form(call, check, sizes);
  sizes.mixes = check.shape("bias_shape", "bias", call.input("bias"), "[K]", {sizes.mixes})[0];
  if (!is_known(phi[0])) choose_form(call, check, sizes);
  return sizes;
}

OutputTypes output_types(const Call& call, const Checker& check) {
  const auto [n, width, mixes, form] = check_sizes(call, check);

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

  const bool extras = call.integer("out_flag") == 1;
  return {{x.dtype(), per_token({width})},
          {DType::Float32, per_token({n})},
          {DType::Float32, residual},
          {DType::Float32, per_token({}), extras},
          {DType::Float32, per_token({mixes}), extras},
          {DType::Float32, per_token({n}), extras}};
}

void limits(const Call& call, Soc soc, LimitList& limit) {
  const auto [n, width, mixes, form] = check_sizes(call, Checker(call.signature().name));
  const Shape& x = call.input("x").shape();
  limit.require(std::find(x.begin(), x.end(), 0) == x.end(), "the token count", 0, "positive");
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

namespace signatures {

Signature mhc_pre() {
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

}  // namespace signatures

namespace rules {

ShapeRules mhc_pre() {
  return {.rules = {range_rule("out_flag", "out_flag", 0, 1),
                    range_rule("op_impl_mode", "op_impl_mode", 0, 1),
                    rank_rule("x_rank", "x", 3, 4),
                    {"x_empty", "n and D are positive"},
                    {"gamma_shape", "gamma is [n, D] or [n*D]"},
                    {"phi_shape", "phi is [K, n*D]"},
                    {"alpha_shape", "alpha is [3] or [2]"},
                    {"form", "K is 2n + n*n or 2n + n! with alpha [3], or 2n with alpha [2]"},
                    {"bias_shape", "bias is [K]"}},
          .infer = output_types,
          .device_limits = limits};
}

}  // namespace rules

}  // namespace npuref
