#include "npuref/reference/formula.h"

namespace npuref::reference::mhc_pre {
namespace {

enum Position { kHin, kPost, kRes, kInvRms, kMix, kPre };

// A factor of the product, as the matrix unit takes it.
template <class Array>
Array factor(const Call& call, Array x) {
  if (call.integer("op_impl_mode") == 1 && call.soc() != Soc::Ascend910B)
    x = x.unaryExpr([](double v) { return kHFloat32.round(static_cast<float>(v), Rounding::NearestAway); });
  return x;
}

// One alpha for each element of z, whose sections are n, n and the rest.
Values by_section(const Values& alpha, std::int64_t n, std::int64_t count) {
  return Values::NullaryExpr(count, [&](Eigen::Index k) { return alpha(std::min<Eigen::Index>(k / n, 2)); });
}

}  // namespace

void compute(const Call& call, Sink& sink) {
  const Tensor& x = call.input("x");
  const std::int64_t n = x.shape().end()[-2];
  const std::int64_t length = n * x.shape().back();
  const Values bias = values_of(call.input("bias"));
  const Values alpha = by_section(values_of(call.input("alpha")), n, bias.size());
  const Projection phi(factor(call, read(call.input("phi"), 0, length, bias.size(), length)));
  const Exact gamma = call.has_input("gamma") ? read(call.input("gamma")) : Exact::Ones(length);
  const Bounded norm_eps = call.real("norm_eps");
  const Bounded hc_eps = call.real("hc_eps");
  const bool has_residual = call.input("alpha").size() == 3;
  const Bounded post_eps = has_residual || call.soc() == Soc::Ascend910B ? 0 : hc_eps;
  if (!has_residual) sink.declare(kRes, DType::Float32, {0});

  for_each_row(sink, leading_dims(x, 2), length, [&](Row& token) {
    const Exact v = token.exact(x);
    const Bounded inv_rms = inverse_sqrt(mean_square(v) + norm_eps);
    const Values h_mix = phi * factor<Exact>(call, v * gamma);
    const Values z = h_mix * inv_rms * alpha + bias;
    const Values h_pre = sigmoid(z.head(n)) + hc_eps;
    const Values h_post = 2 * sigmoid(z.segment(n, n)) + post_eps;
    const Values h_res = z.tail(z.size() - 2 * n);
    const Values hin = weighted_sum(v.reshaped(Eigen::AutoSize, n), h_pre);

    token.put({kHin, x.dtype()}, hin);
    token.put({kPost}, h_post);
    if (h_res.size() == n * n) {
      token.put({kRes}, h_res.reshaped(n, n));
    } else if (has_residual) {
      token.put({kRes}, h_res);
    }
    if (call.integer("out_flag") == 0) return;
    token.put({kInvRms}, inv_rms);
    token.put({kMix}, h_mix);
    token.put({kPre}, h_pre);
  });
}

}  // namespace npuref::reference::mhc_pre
