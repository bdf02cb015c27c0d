#include <cmath>

#include "npuref/reference/formula.h"

namespace npuref::reference::mhc_pre_backward {
namespace {

enum Position { kGradX, kGradPhi, kGradAlpha, kGradBias, kGradGamma };

// With this much more relative error.
Values loosened(const Values& x, double relative) {
  return x.unaryExpr([=](Bounded a) {
    return Bounded(a.value, a.error + (std::isfinite(a.value) ? relative * std::abs(a.value) : 0));
  });
}

// Whether infinities meet and give NaN depends on which of two nested sums is taken first.
Bounded open_unless_finite(Bounded x) { return std::isfinite(x.value) ? x : unspecified(x); }

class Backward {
 public:
  Backward(const Call& call, Sink& sink)
      : call_(call),
        sink_(sink),
        x_(call.input("x")),
        n_(x_.shape().end()[-2]),
        length_(n_ * x_.shape().back()),
        tokens_(x_.size() / length_),
        mixes_(call.input("phi").shape()[0]),
        phi_(read(call.input("phi"), 0, length_, mixes_, length_)),
        gamma_(call.has_input("gamma") ? read(call.input("gamma")) : Exact::Ones(length_)),
        any_order_((mixes_ + 4) * kRoundoff),
        hf32_(call.integer("op_impl_mode") == 1 && call.soc() != Soc::Ascend910B ? 0x1.01p-10 : 0),
        d_z_(mixes_, std::max<std::int64_t>(tokens_, 1)),
        d_alpha_(mixes_, std::max<std::int64_t>(tokens_, 1)),
        d_mix_(mixes_, std::max<std::int64_t>(tokens_, 1)) {}

  void put_grad_x() {
    const ExactMatrix phi_gamma = phi_.colwise() * gamma_;
    const Values given_alpha = values_of(call_.input("alpha"));
    const Values alpha =
        Values::NullaryExpr(mixes_, [&](Eigen::Index k) { return given_alpha(section_of(k)); });

    for_each_row(sink_, leading_dims(x_, 2), length_, [&](Row& token) {
      const ExactMatrix x = token.exact(x_).reshaped(length_ / n_, n_);
      const Exact d_hin = token.exact(call_.input("grad_h_in"));
      const Bounded inv_rms = token.of(call_.input("inv_rms"))(0);
      const Values h_mix = token.of(call_.input("h_mix"));

      const Values d_z = logit_gradients(token, Projection(x) * d_hin);
      const Values d_mix = loosened(d_z * alpha * inv_rms, any_order_ + hf32_);
      const Bounded d_inv_rms = dot(d_z * alpha, h_mix);
      const Bounded through_norm = -d_inv_rms * inv_rms * inv_rms * inv_rms / Bounded(length_);
      ValueMatrix grad_x = weighted_sum(phi_gamma, d_mix).reshaped(x.rows(), n_);
      const Values h_pre = token.of(call_.input("h_pre"));
      const Exact d_post =
          call_.has_input("grad_x_post") ? token.exact(call_.input("grad_x_post")) : Exact::Zero(length_);
      for (Eigen::Index i = 0; i < n_; ++i) {
        ExactMatrix terms(x.rows(), 3);
        terms << x.col(i), d_hin, d_post.segment(i * x.rows(), x.rows());
        grad_x.col(i) =
            grad_x.col(i) +
            weighted_sum(terms, loosened((Values(3) << through_norm, h_pre(i), 1).finished(), any_order_));
      }
      token.put({kGradX, x_.dtype()}, grad_x);

      d_z_.col(token.index()) = d_z;
      d_alpha_.col(token.index()) = d_z * h_mix * inv_rms;
      d_mix_.col(token.index()) = d_mix;
    });
  }

  void put_grad_alpha_and_bias() const {
    for_each_row(sink_, call_.input("alpha").shape(), tokens_, [&](Row& section) {
      const std::int64_t first = section.index() * n_;
      section.put(
          {kGradAlpha},
          sum(d_alpha_.block(first, 0, section.index() < 2 ? n_ : mixes_ - first, tokens_).reshaped()));
    });
    for_each_row(sink_, {mixes_}, tokens_,
                 [&](Row& k) { k.put({kGradBias}, sum(d_z_.row(k.index()).head(tokens_).transpose())); });
  }

  // With m[k] = sum over tokens of d_mix[k] * x: grad_phi[k] = m[k] * gamma, grad_gamma = sum of m[k] *
  // phi[k].
  void put_grad_phi_and_gamma() const {
    sink_.declare(kGradPhi, DType::Float32, {mixes_, length_});
    if (call_.has_input("gamma")) sink_.declare(kGradGamma, DType::Float32, call_.input("gamma").shape());
    const std::int64_t strip = 8 + 4 * kTaskElements / (tokens_ + mixes_);
    for_each_row(sink_, {ceil_div(length_, strip)}, strip * tokens_ * mixes_, [&](Row& part) {
      const std::int64_t first = part.index() * strip;
      const std::int64_t count = std::min(strip, length_ - first);
      const ExactMatrix x = read(x_, first, count, tokens_, length_);
      Stream grad_phi(sink_, {kGradPhi});
      Values grad_gamma = Values::Zero(count);
      for (Eigen::Index k = 0; k < mixes_; ++k) {
        const Values m = weighted_sum(x, d_mix_.row(k).head(tokens_).transpose());
        grad_phi.put(k * length_ + first, m * gamma_.segment(first, count).cast<Bounded>(), count);
        if (call_.has_input("gamma"))
          grad_gamma = grad_gamma + m * phi_.col(k).segment(first, count).cast<Bounded>();
      }
      grad_phi.flush();
      if (!call_.has_input("gamma")) return;
      Stream stream(sink_, {kGradGamma});
      stream.put(first, grad_gamma.unaryExpr(&open_unless_finite), count);
      stream.flush();
    });
  }

 private:
  Eigen::Index section_of(Eigen::Index k) const { return std::min<Eigen::Index>(k / n_, 2); }

  // Back through h_pre = sigmoid(z) + hc_eps, h_post = 2 * sigmoid(z) and h_res = z.
  Values logit_gradients(const Row& token, const Values& d_pre) const {
    const Bounded hc_eps = call_.real("hc_eps");
    const bool has_residual = mixes_ > 2 * n_;
    const Bounded post_eps = has_residual || call_.soc() == Soc::Ascend910B ? 0 : hc_eps;
    const Values pre = token.of(call_.input("h_pre")) - hc_eps;
    const Values post = token.of(call_.input("h_post")) - post_eps;
    Values d_z(mixes_);
    d_z.head(n_) = d_pre * pre * (1 - pre);
    d_z.segment(n_, n_) = token.of(call_.input("grad_h_post")) * post * (1 - post * 0.5);
    if (has_residual) d_z.tail(mixes_ - 2 * n_) = token.of(call_.input("grad_h_res"));
    return d_z;
  }

  const Call& call_;
  Sink& sink_;
  const Tensor& x_;
  std::int64_t n_;
  std::int64_t length_;  // n * D
  std::int64_t tokens_;
  std::int64_t mixes_;
  ExactMatrix phi_;
  Exact gamma_;
  double any_order_;  // a device may merge or swap the nested sums, and then rounds each term this much more
  double hf32_;       // what rounding both factors of a product may add
  // A column for each token: the gradients of the logits, of alpha and of h_mix. With no token there is a
  // spare one, as Eigen cannot take a block of an empty matrix.
  ValueMatrix d_z_;
  ValueMatrix d_alpha_;
  ValueMatrix d_mix_;
};

}  // namespace

void compute(const Call& call, Sink& sink) {
  Backward backward(call, sink);
  backward.put_grad_x();
  backward.put_grad_alpha_and_bias();
  backward.put_grad_phi_and_gamma();
}

}  // namespace npuref::reference::mhc_pre_backward
