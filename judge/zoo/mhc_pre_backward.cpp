#include <array>

#include "npuref/judge/zoo/layers.h"

namespace npuref::zoo::mhc_pre_backward {
namespace {

enum class Fault {
  None,
  Hf32WhereAllowed,
  Hf32,
  NoNormTerm,
  GammaInNormTerm,
  EpsKept,
  PostSlopeHalved,
  PostIgnored,
  PhiWithoutGamma,
  LastTokenLost
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::Hf32WhereAllowed, Kind::Correct, "HF32 where it is allowed"},
    {Fault::Hf32, Kind::NarrowAccumulator, "HF32 where float32 was asked"},
    {Fault::NoNormTerm, Kind::OtherAlgorithm, "inv_rms taken as a constant"},
    {Fault::GammaInNormTerm, Kind::WrongConvention,
     "x times gamma in the norm's term, as the vendor's page has it"},
    {Fault::EpsKept, Kind::WrongConvention, "hc_eps not taken out of h_pre"},
    {Fault::PostSlopeHalved, Kind::WrongConvention, "h_post's factor of 2 forgotten"},
    {Fault::PostIgnored, Kind::WrongConvention, "grad_x_post not added", "grad_x_post is ignored"},
    {Fault::PhiWithoutGamma, Kind::WrongConvention, "grad_phi without gamma", "gamma is ignored"},
    {Fault::LastTokenLost, Kind::OddCount, "the last of an odd count of tokens left out of grad_phi"},
};

class Backward {
 public:
  Backward(const Call& call, const Style& style, Fault fault)
      : call_(call),
        style_(style),
        fault_(fault),
        hf32_(fault == Fault::Hf32 ||
              (fault == Fault::Hf32WhereAllowed && call.integer("op_impl_mode") == 1)),
        n_(call.input("x").shape().end()[-2]),
        width_(call.input("x").shape().back()),
        length_(n_ * width_),
        mixes_(call.input("phi").shape()[0]),
        tokens_(call.input("inv_rms").size()),
        x_(input("x")),
        gamma_(call.has_input("gamma") ? input("gamma") : Floats(length_, 1)) {}

  NamedTensors run() {
    through_gates();
    Floats grad_bias(mixes_);
    Floats grad_alpha(call_.input("alpha").size());
    for (std::int64_t k = 0; k < mixes_; ++k) {
      grad_bias[k] = sum(column(d_z_, k, mixes_), Floats(tokens_, 1));
      grad_alpha[std::min<std::int64_t>(k / n_, 2)] +=
          sum(column(d_z_, k, mixes_), column(scaled_mix_, k, mixes_));
    }
    NamedTensors outputs = through_product();
    outputs.insert(outputs.end(), {{"grad_alpha", Tensor::of(DType::Float32, grad_alpha)},
                                   {"grad_bias", Tensor::of(DType::Float32, grad_bias)}});
    return outputs;
  }

 private:
  Floats input(std::string_view name) const { return floats_of(call_.input(name)); }
  float factor(float value) const { return hf32_ ? narrow(kHFloat32, value, Rounding::NearestAway) : value; }
  float sum(std::span<const float> a, std::span<const float> b) const {
    return dot(style_, DType::Float32, a, b);
  }

  static Floats column(const Floats& matrix, std::size_t index, std::size_t pitch) {
    Floats values;
    values.reserve(matrix.size() / pitch);
    for (; index < matrix.size(); index += pitch) values.push_back(matrix[index]);
    return values;
  }

  void through_gates() {
    const auto [alpha, d_hin, d_post, d_res, inv_rms, h_mix, h_pre, h_post] =
        std::array{input("alpha"),   input("grad_h_in"), input("grad_h_post"), input("grad_h_res"),
                   input("inv_rms"), input("h_mix"),     input("h_pre"),       input("h_post")};
    const float eps = fault_ == Fault::EpsKept ? 0 : call_.real("hc_eps");
    for (std::int64_t t = 0; t < tokens_; ++t) {
      for (std::int64_t i = t * n_; i < (t + 1) * n_; ++i) {
        const float gate = h_pre[i] - eps;
        d_z_.push_back(
            sum(std::span(x_).subspan(i * width_, width_), std::span(d_hin).subspan(t * width_, width_)) *
            (gate - gate * gate));
      }
      for (std::int64_t i = t * n_; i < (t + 1) * n_; ++i) {
        const float gate = (h_post[i] - (alpha.size() == 2 ? eps : 0)) / 2;
        d_z_.push_back(d_post[i] * (fault_ == Fault::PostSlopeHalved ? 1.0F : 2.0F) * gate * (1 - gate));
      }
      std::copy_n(d_res.begin() + t * (mixes_ - 2 * n_), mixes_ - 2 * n_, std::back_inserter(d_z_));
      Floats d_scaled(mixes_);
      for (std::int64_t k = 0; k < mixes_; ++k) {
        d_scaled[k] = d_z_[t * mixes_ + k] * alpha[std::min<std::int64_t>(k / n_, 2)];
        d_mix_.push_back(factor(d_scaled[k] * inv_rms[t]));
        scaled_mix_.push_back(h_mix[t * mixes_ + k] * inv_rms[t]);
      }
      const float cube = fault_ == Fault::NoNormTerm ? 0 : inv_rms[t] * inv_rms[t] * inv_rms[t];
      through_norm_.push_back(-sum(d_scaled, std::span(h_mix).subspan(t * mixes_, mixes_)) * cube /
                              static_cast<float>(length_));
    }
  }

  // Here grad_gamma is summed over the mixes first, and then over the tokens.
  NamedTensors through_product() const {
    const Tensor& x = call_.input("x");
    const auto [phi, d_hin, h_pre] = std::array{input("phi"), input("grad_h_in"), input("h_pre")};
    Floats grad_x = call_.has_input("grad_x_post") && fault_ != Fault::PostIgnored ? input("grad_x_post")
                                                                                   : Floats(x_.size());
    Floats grad_phi(phi.size());
    Floats grad_gamma(length_);
    std::vector<Floats> by_mix;
    by_mix.reserve(mixes_);
    for (std::int64_t k = 0; k < mixes_; ++k) by_mix.push_back(column(d_mix_, k, mixes_));
    for (std::int64_t c = 0; c < length_; ++c) {
      Floats weights = column(phi, c, length_);
      for (float& weight : weights) weight = factor(weight);
      Floats values = column(x_, c, length_);
      Floats products(tokens_);
      for (std::int64_t t = 0; t < tokens_; ++t) {
        products[t] = sum(std::span(d_mix_).subspan(t * mixes_, mixes_), weights);
        const float through_norm =
            through_norm_[t] * values[t] * (fault_ == Fault::GammaInNormTerm ? gamma_[c] : 1);
        grad_x[t * length_ + c] +=
            products[t] * gamma_[c] +
            (through_norm + h_pre[t * n_ + c / width_] * d_hin[t * width_ + c % width_]);
      }
      grad_gamma[c] = sum(products, values);
      for (float& value : values)
        value = factor(fault_ == Fault::PhiWithoutGamma ? value : value * gamma_[c]);
      if (fault_ == Fault::LastTokenLost && tokens_ > 2 && tokens_ % 2 == 1) values.back() = 0;
      for (std::int64_t k = 0; k < mixes_; ++k) grad_phi[k * length_ + c] = sum(by_mix[k], values);
    }
    NamedTensors outputs = {{"grad_x", store(style_, x.dtype(), x.shape(), grad_x)},
                            {"grad_phi", store({}, DType::Float32, {mixes_, length_}, grad_phi)}};
    if (call_.has_input("gamma"))
      outputs.push_back({"grad_gamma", store({}, DType::Float32, call_.input("gamma").shape(), grad_gamma)});
    return outputs;
  }

  const Call& call_;
  const Style& style_;
  Fault fault_;
  bool hf32_;
  std::int64_t n_;
  std::int64_t width_;
  std::int64_t length_;
  std::int64_t mixes_;
  std::int64_t tokens_;
  Floats x_;
  Floats gamma_;
  // These three are [tokens, mixes].
  Floats d_z_;
  Floats d_mix_;
  Floats scaled_mix_;
  Floats through_norm_;
};

NamedTensors backward(const Call& call, const Style& style, Fault fault) {
  return Backward(call, style, fault).run();
}

}  // namespace

Specimens specimens() {
  return specimens_from(
      backward, kFaults,
      {Slip::NarrowSum, Slip::NarrowProducts, Slip::Truncated, Slip::ColumnTail, Slip::RowTail});
}

}  // namespace npuref::zoo::mhc_pre_backward
