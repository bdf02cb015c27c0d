#include <algorithm>
#include <cmath>

#include "npuref/judge/zoo/style.h"

namespace npuref::zoo::mhc_pre {
namespace {

enum class Fault {
  None,
  ByExp2,
  ByTanh,
  GammaInPhi,
  Regrouped,
  AlwaysHf32,
  NarrowMode1,
  NarrowPhi,
  PhiInTwoParts,
  NarrowGammaProduct,
  NarrowMatmulSpill,
  NarrowSquares,
  NarrowMix,
  HalfSquares,
  MatmulTail,
  MatmulLastColumns,
  PaddedMean,
  UnbiasedMean,
  NoNormEps,
  EpsAfterRoot,
  EpsBeforeMean,
  EpsAsFloor,
  DefaultEps,
  NoHcEps,
  HinWithoutEps,
  EpsOnPost,
  NoEpsOnPost,
  OtherChip,
  GammaInNorm,
  GammaInHin,
  MixAfterScaling,
  Transposed,
  TwoAlphas,
  BiasBeforeAlpha,
  CoarseRsqrt,
  CoarseSigmoid,
  ClampedSigmoid,
  OverflowingSigmoid,
  FourStreams,
  ManyLogits,
  StaleNorm,
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::ByExp2, Kind::Correct, "exp through base 2"},
    {Fault::ByTanh, Kind::Correct, "sigmoid through tanh"},
    {Fault::GammaInPhi, Kind::Correct, "gamma folded into phi"},
    {Fault::Regrouped, Kind::Correct, "mean by a reciprocal, logits by one FMA"},
    {Fault::AlwaysHf32, Kind::NarrowAccumulator, "HF32 where float32 was asked", "in HF32"},
    {Fault::NarrowMode1, Kind::NarrowAccumulator, "mode 1 in bfloat16", "", Soc::Ascend950},
    {Fault::NarrowPhi, Kind::NarrowAccumulator, "phi in bfloat16", "phi is rounded to bfloat16"},
    {Fault::PhiInTwoParts, Kind::NarrowAccumulator, "phi as two bfloat16 parts"},
    {Fault::NarrowGammaProduct, Kind::NarrowAccumulator, "x * gamma in 16 bits"},
    {Fault::NarrowMatmulSpill, Kind::NarrowAccumulator, "matmul spills 16-bit sums every 4096 terms"},
    {Fault::NarrowSquares, Kind::NarrowAccumulator, "squares in 16 bits"},
    {Fault::NarrowMix, Kind::DoubleRounding, "h_mix through HF32"},
    {Fault::HalfSquares, Kind::PartialReduction, "half the squares summed"},
    {Fault::MatmulTail, Kind::FloorForCeiling, "matmul drops a partial tile of 256", "", Soc::Ascend950},
    {Fault::MatmulLastColumns, Kind::PartialReduction, "matmul stops at 32768 terms"},
    {Fault::PaddedMean, Kind::TailReadAsFull, "mean over D padded to 32", "", Soc::Ascend950},
    {Fault::UnbiasedMean, Kind::WrongConvention, "mean divides by n*D - 1"},
    {Fault::NoNormEps, Kind::OtherAlgorithm, "norm_eps left out", "norm_eps is left out"},
    {Fault::EpsAfterRoot, Kind::WrongConvention, "norm_eps added after the root"},
    {Fault::EpsBeforeMean, Kind::WrongConvention, "norm_eps added to the sum"},
    {Fault::EpsAsFloor, Kind::WrongConvention, "norm_eps as a lower limit"},
    {Fault::DefaultEps, Kind::OtherAlgorithm, "hc_eps fixed at 1e-6", "hc_eps is fixed"},
    {Fault::NoHcEps, Kind::OtherAlgorithm, "hc_eps left out", "hc_eps is left out"},
    {Fault::HinWithoutEps, Kind::OtherAlgorithm, "hin's weights lack hc_eps", "hc_eps is left out"},
    {Fault::EpsOnPost, Kind::WrongConvention, "hc_eps on h_post in every form"},
    {Fault::NoEpsOnPost, Kind::WrongConvention, "hc_eps never on h_post",
     "other chip|in places, hc_eps is left out", Soc::Ascend950},
    {Fault::OtherChip, Kind::WrongConvention, "hc_eps on h_post as on the Ascend 950", "other chip",
     Soc::Ascend910B},
    {Fault::GammaInNorm, Kind::WrongConvention, "gamma in the norm"},
    {Fault::GammaInHin, Kind::WrongConvention, "gamma in hin"},
    {Fault::MixAfterScaling, Kind::WrongConvention, "h_mix stored after scaling"},
    {Fault::Transposed, Kind::BitLayout, "h_res transposed", "transposed"},
    {Fault::TwoAlphas, Kind::WrongConvention, "h_res scaled by alpha[1]"},
    {Fault::BiasBeforeAlpha, Kind::WrongConvention, "bias added before alpha"},
    {Fault::CoarseRsqrt, Kind::NarrowAccumulator, "inverse root good to 14 bits"},
    {Fault::CoarseSigmoid, Kind::NarrowAccumulator, "sigmoid good to 14 bits"},
    {Fault::ClampedSigmoid, Kind::SpecialValues, "logits clamped to +-10"},
    {Fault::OverflowingSigmoid, Kind::SpecialValues, "sigmoid as e / (1 + e)"},
    {Fault::FourStreams, Kind::PartialReduction, "hin sums 4 streams", "", Soc::Ascend950},
    {Fault::ManyLogits, Kind::IndexWidth, "rows of phi wrap after 64", "", Soc::Ascend950},
    {Fault::StaleNorm, Kind::LeakAcrossRows, "NaN reaches the next token's norm"},
};

float sigmoid(float z, Fault fault) {
  if (fault == Fault::ByTanh) return 0.5F + 0.5F * std::tanh(0.5F * z);
  if (fault == Fault::OverflowingSigmoid) return std::exp(z) / (1 + std::exp(z));
  if (fault == Fault::ClampedSigmoid) z = std::clamp(z, -10.0F, 10.0F);
  const float value = 1 / (1 + (fault == Fault::ByExp2 ? exp_by_exp2(-z) : std::exp(-z)));
  return fault == Fault::CoarseSigmoid ? coarse(value, 13) : value;
}

// The style's order holds for every sum, its slip for hin alone.
class Port {
 public:
  Port(const Call& call, const Style& style, Fault fault)
      : call_(call),
        style_(style),
        fault_(fault),
        dtype_(call.input("x").dtype()),
        streams_(call.input("x").shape().end()[-2]),
        size_(call.input("x").shape().back()),
        width_(streams_ * size_),
        phi_(floats_of(call.input("phi"))),
        alpha_(floats_of(call.input("alpha"))),
        bias_(floats_of(call.input("bias"))),
        gamma_(call.has_input("gamma") ? floats_of(call.input("gamma")) : Floats(width_, 1)),
        // Atlas A2/A3 ignores the mode.
        reduced_(fault == Fault::AlwaysHf32 ||
                 (call.integer("op_impl_mode") == 1 && call.soc() != Soc::Ascend910B)),
        folded_(fault == Fault::GammaInPhi && !reduced_) {
    for (std::size_t i = 0; i < phi_.size(); ++i) {
      const float high =
          fault == Fault::NarrowPhi || fault == Fault::PhiInTwoParts ? narrow(kBFloat16, phi_[i]) : phi_[i];
      phi_[i] = operand(fault == Fault::PhiInTwoParts && !reduced_ ? high + narrow(kBFloat16, phi_[i] - high)
                        : reduced_                                 ? phi_[i]
                                                                   : high);
      if (folded_) phi_[i] *= gamma_[i % width_];
    }
  }

  NamedTensors run() && {
    const Floats x = floats_of(call_.input("x"));
    for (auto token = x.begin(); token != x.end(); token += width_) add_token({token, token + width_});

    const auto shaped = [&](const Shape& last) {
      Shape shape(call_.input("x").shape().begin(), call_.input("x").shape().end() - 2);
      shape.insert(shape.end(), last.begin(), last.end());
      return shape;
    };
    const auto wide = [](const Shape& shape, const Floats& values) {
      return store({}, DType::Float32, shape, values);
    };
    const Shape res =
        alpha_.size() == 2 ? Shape{0} : shaped(is_square() ? Shape{streams_, streams_} : Shape{residuals()});
    NamedTensors outputs = {{"hin", store(style_, dtype_, shaped({size_}), hin_)},
                            {"h_post", wide(shaped({streams_}), post_)},
                            {"h_res", wide(res, res_)}};
    if (call_.integer("out_flag") == 0) return outputs;
    outputs.push_back({"inv_rms", wide(shaped({}), inv_rms_)});
    outputs.push_back({"h_mix", wide(shaped({std::ssize(bias_)}), mix_)});
    outputs.push_back({"h_pre", wide(shaped({streams_}), pre_)});
    return outputs;
  }

 private:
  std::int64_t residuals() const { return std::ssize(bias_) - 2 * streams_; }
  bool is_square() const { return residuals() == streams_ * streams_; }
  Style exact_style() const { return {style_.order, style_.fused}; }

  float operand(float value) const {
    return reduced_
               ? narrow(fault_ == Fault::NarrowMode1 ? kBFloat16 : kHFloat32, value, Rounding::NearestAway)
               : value;
  }

  float inverse_rms(std::span<const float> v) const {
    if (fault_ == Fault::HalfSquares) v = v.first(v.size() / 2);
    const Style style = fault_ == Fault::NarrowSquares ? Style{.slip = Slip::NarrowProducts} : exact_style();
    float sum = dot(style, dtype_, v, v);
    if (fault_ == Fault::StaleNorm && !inv_rms_.empty()) sum += 0 * inv_rms_.back();
    auto count =
        static_cast<float>(fault_ == Fault::PaddedMean ? streams_ * ceil_div(size_, 32) * 32 : width_);
    if (fault_ == Fault::UnbiasedMean) --count;
    const float eps = call_.real("norm_eps");
    switch (fault_) {
      case Fault::Regrouped: return std::sqrt(1 / std::fma(sum, 1 / count, eps));
      case Fault::NoNormEps: return 1 / std::sqrt(sum / count);
      case Fault::EpsAfterRoot: return 1 / (std::sqrt(sum / count) + eps);
      case Fault::EpsBeforeMean: return 1 / std::sqrt((sum + eps) / count);
      case Fault::EpsAsFloor: return 1 / std::sqrt(std::max(sum / count, eps));
      case Fault::CoarseRsqrt: return coarse(1 / std::sqrt(sum / count + eps), 13);
      default: return 1 / std::sqrt(sum / count + eps);
    }
  }

  float mix(std::span<const float> v, std::int64_t k) const {
    if (fault_ == Fault::MatmulTail && width_ > 256) v = v.first(width_ / 256 * 256);
    if (fault_ == Fault::MatmulLastColumns && width_ > 32768) v = v.first(32768);
    const auto row = std::span(phi_).subspan((fault_ == Fault::ManyLogits ? k % 64 : k) * width_);
    const std::size_t tile = fault_ == Fault::NarrowMatmulSpill ? 4096 : v.size();
    float sum = 0;
    for (std::size_t i = 0; i < v.size(); i += tile) {
      const std::size_t count = std::min(tile, v.size() - i);
      sum = narrow(*float_format(dtype_), sum) +
            dot(exact_style(), dtype_, row.subspan(i, count), v.subspan(i, count));
    }
    return fault_ == Fault::NarrowMix ? narrow(kHFloat32, sum) : sum;
  }

  Floats logits(const Floats& v, float inv_rms) {
    Floats z;
    for (std::int64_t k = 0; k < std::ssize(bias_); ++k) {
      const float sum = mix(v, k);
      const float alpha = alpha_[std::min<std::int64_t>(k / streams_, fault_ == Fault::TwoAlphas ? 1 : 2)];
      mix_.push_back(fault_ == Fault::MixAfterScaling ? sum * inv_rms : sum);
      z.push_back(fault_ == Fault::BiasBeforeAlpha ? (sum * inv_rms + bias_[k]) * alpha
                  : fault_ == Fault::Regrouped     ? std::fma(sum, inv_rms * alpha, bias_[k])
                                                   : sum * inv_rms * alpha + bias_[k]);
    }
    return z;
  }

  // Gives the weights of the streams in hin.
  Floats add_coefficients(const Floats& z) {
    const float eps = fault_ == Fault::NoHcEps      ? 0
                      : fault_ == Fault::DefaultEps ? 1e-6F
                                                    : call_.real("hc_eps");
    const bool eps_on_post =
        fault_ == Fault::EpsOnPost ||
        (alpha_.size() == 2 && (call_.soc() != Soc::Ascend910B || fault_ == Fault::OtherChip) &&
         fault_ != Fault::NoEpsOnPost);
    Floats weights;
    for (std::int64_t i = 0; i < streams_; ++i) {
      pre_.push_back(sigmoid(z[i], fault_) + eps);
      post_.push_back(2 * sigmoid(z[streams_ + i], fault_) + (eps_on_post ? eps : 0));
      weights.push_back(fault_ == Fault::HinWithoutEps ? sigmoid(z[i], fault_) : pre_.back());
    }
    for (std::int64_t i = 0; i < residuals(); ++i) {
      res_.push_back(
          z[2 * streams_ +
            (fault_ == Fault::Transposed && is_square() ? i % streams_ * streams_ + i / streams_ : i)]);
    }
    if (fault_ == Fault::FourStreams && streams_ > 4) weights.resize(4);
    return weights;
  }

  void add_token(const Floats& v) {
    Floats scaled = v;
    for (std::int64_t c = 0; c < width_ && !folded_; ++c) {
      const float product = v[c] * gamma_[c];
      scaled[c] =
          operand(fault_ == Fault::NarrowGammaProduct ? narrow(*float_format(dtype_), product) : product);
    }
    inv_rms_.push_back(inverse_rms(fault_ == Fault::GammaInNorm ? scaled : v));
    const Floats weights = add_coefficients(logits(scaled, inv_rms_.back()));
    Floats column(weights.size());
    for (std::int64_t d = 0; d < size_; ++d) {
      for (std::size_t i = 0; i < column.size(); ++i)
        column[i] = (fault_ == Fault::GammaInHin ? scaled : v)[i * size_ + d];
      hin_.push_back(dot(style_, dtype_, weights, column));
    }
  }

  const Call& call_;
  Style style_;
  Fault fault_;
  DType dtype_;
  std::int64_t streams_;
  std::int64_t size_;
  std::int64_t width_;
  Floats phi_, alpha_, bias_, gamma_;
  bool reduced_;  // the matmul's operands are rounded to HF32
  bool folded_;   // phi_ has gamma in it
  Floats hin_, post_, res_, inv_rms_, mix_, pre_;
};

NamedTensors prepare(const Call& call, const Style& style, Fault fault) {
  return Port(call, style, fault).run();
}

}  // namespace

Specimens specimens() {
  Specimens all;
  for (const auto& [name, kind, style, cause] : styles()) {
    // Chips take even counts of streams, and one infinity makes its whole token NaN, whatever the weights.
    if (style.slip == Slip::OddTermLost || style.slip == Slip::SkipsZeroWeights) continue;
    all.push_back(specimen(name, kind, prepare, style, Fault::None, cause,
                           style.slip == Slip::ColumnTail ? Soc::Ascend950 : Soc::Any));
  }
  for (const auto& [fault, kind, name, cause, soc] : kFaults)
    all.push_back(specimen(name, kind, prepare, {}, fault, cause, soc));
  return all;
}

}  // namespace npuref::zoo::mhc_pre
