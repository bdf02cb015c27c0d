#include "npuref/infer/mhc_sizes.h"

#include <algorithm>
#include <array>
#include <optional>

namespace npuref::mhc {
namespace {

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
  const auto fits = [&](Form form) {
    if (!compatible(alphas, form == Form::NoResidual ? 2 : 3)) return false;
    if (!is_known(sizes.streams)) return !is_known(sizes.mixes) || is_reachable(form, sizes.mixes);
    const std::optional<std::int64_t> mixes = mixes_of(form, sizes.streams);
    return mixes && compatible(*mixes, sizes.mixes);
  };
  // One stream, whose K is 3, counts as square.
  const bool may_be_factorial = call.soc() != Soc::Ascend950 && sizes.streams != 1 && sizes.mixes != 3;
  for (const Form form : {Form::Square, Form::Factorial, Form::NoResidual}) {
    if (!fits(form)) continue;
    sizes.form = form;
    sizes.form_is_open = (form == Form::Square && may_be_factorial && fits(Form::Factorial)) ||
                         (form != Form::NoResidual && fits(Form::NoResidual));
    if (form == Form::NoResidual && is_known(sizes.streams)) sizes.mixes = *mixes_of(form, sizes.streams);
    return;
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

}  // namespace

Sizes check_sizes(const Call& call, const Checker& check, const Tensor* bias) {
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
  sizes.columns = phi[1];

  // The form is judged on phi's K first, so that a wrong phi is not blamed on bias.
  sizes.mixes = phi[0];
  if (is_known(sizes.mixes)) choose_form(call, check, sizes);
  if (bias != nullptr) sizes.mixes = check.shape("bias_shape", "bias", *bias, "[K]", {sizes.mixes})[0];
  if (!is_known(phi[0])) choose_form(call, check, sizes);
  return sizes;
}

std::vector<Rule> with_size_rules(const std::vector<Rule>& others) {
  std::vector<Rule> rules = {rank_rule("x_rank", "x", 3, 4),
                             {"x_empty", "n and D are positive"},
                             {"gamma_shape", "gamma is [n, D] or [n*D]"},
                             {"phi_shape", "phi is [K, n*D]"},
                             {"alpha_shape", "alpha is [3] or [2]"},
                             {"form", "K is 2n + n*n or 2n + n! with alpha [3], or 2n with alpha [2]"}};
  rules.insert(rules.end(), others.begin(), others.end());
  return rules;
}

TokenDims::TokenDims(const Call& call, const Checker& check, const Tensor& first)
    : call_(call), check_(check), dims_(first.shape()) {
  if (!is_unknown_rank(dims_)) dims_.resize(dims_.size() - 2);
}

Shape TokenDims::check(std::string_view name, Shape extents) {
  if (!call_.has_input(name) || is_unknown_rank(call_.input(name).shape())) return extents;
  const Tensor& tensor = call_.input(name);
  if (is_unknown_rank(dims_)) dims_.assign(tensor.shape().size() > extents.size() + 1 ? 2 : 1, kUnknownDim);
  const InputSpec& spec = call_.signature().inputs[*call_.signature().find_input(name)];
  const Shape all = check_.shape(spec.name + "_shape", name, tensor, spec.shape, followed_by(extents));
  std::copy_n(all.begin(), dims_.size(), dims_.begin());
  return {all.begin() + std::ssize(dims_), all.end()};
}

std::int64_t TokenDims::check_square(std::string_view name, std::int64_t n) {
  n = std::ranges::max(check(name, {n, n}));
  return check(name, {n, n})[0];
}

Shape TokenDims::followed_by(const Shape& extents) const {
  Shape shape = dims_;
  if (!is_unknown_rank(shape)) shape.insert(shape.end(), extents.begin(), extents.end());
  return shape;
}

void limit_to_some_tokens(const Tensor& tensor, LimitList& limit) {
  const Shape& shape = tensor.shape();
  limit.require(shape.size() < 3 || std::count(shape.begin(), shape.end() - 2, 0) == 0, "the token count", 0,
                "positive");
}

}  // namespace npuref::mhc
