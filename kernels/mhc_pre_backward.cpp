#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/core/float_environment.h"
#include "npuref/core/memory.h"
#include "npuref/core/parallel.h"
#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/mhc_pre_backward.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// Both matrix products are made in tiles of this many rows by one step, which fill AVX2's registers.
constexpr int kRows = 6;
// A task takes a strip of one stream's columns through all the tokens, a block of them at a time. So no sum
// is shared between threads, and the strip of phi stays in cache.
constexpr std::int64_t kStrip = 256;
constexpr std::int64_t kBlockTokens = 8 * kRows;
constexpr std::int64_t kTaskMultiplications = 1 << 19;

const float* floats_of(const Call& call, std::string_view input) {
  return call.has_input(input) ? call.input(input).as<float>().data() : nullptr;
}
float* floats_of(Tensor& output) { return output.as_mutable<float>().data(); }
const std::uint16_t* halves_of(const Call& call, std::string_view input) {
  return call.has_input(input) ? call.input(input).as<std::uint16_t>().data() : nullptr;
}

template <class Format>
class Backward {
 public:
  Backward(const Call& call, std::span<Tensor> outputs)
      : call_(call),
        outputs_(outputs),
        x_(halves_of(call, "x")),
        d_hin_(halves_of(call, "grad_h_in")),
        d_post_(halves_of(call, "grad_x_post")),
        phi_(floats_of(call, "phi")),
        gamma_(floats_of(call, "gamma")),
        h_pre_(floats_of(call, "h_pre")),
        grad_x_(outputs[kGradX].template as_mutable<std::uint16_t>().data()),
        n_(call.input("x").shape().end()[-2]),
        width_(call.input("x").shape().back()),
        length_(n_ * width_),
        tokens_(call.input("inv_rms").size()),
        mixes_(outputs[kGradBias].size()),
        padded_mixes_(ceil_div(mixes_, kRows) * kRows),
        streams_(can_stream(grad_x_, width_, 4 * tokens_ * length_)),
        by_token_(tokens_ * padded_mixes_),
        by_mix_(ceil_div(tokens_, kRows) * kRows * mixes_),
        through_norm_(tokens_) {}

  void run() {
    // Each task's sums for grad_bias, then for grad_alpha, are added in order.
    const std::int64_t grain = std::max(ceil_div(kTaskMultiplications, 2 * length_), ceil_div(tokens_, 256));
    std::vector<double> sums((ceil_div(tokens_, grain) + 1) * 2 * mixes_);
    parallel_for(tokens_, grain, [&](std::int64_t begin, std::int64_t end) {
      through_gates({begin, end}, &sums[begin / grain * 2 * mixes_]);
    });
    for (std::size_t i = sums.size() - 1; i >= static_cast<std::size_t>(2 * mixes_); --i)
      sums[i - 2 * mixes_] += sums[i];
    std::array<double, 3> grad_alpha{};
    for (std::int64_t k = 0; k < mixes_; ++k) grad_alpha[section_of(k)] += sums[mixes_ + k];
    std::copy_n(sums.begin(), mixes_, floats_of(outputs_[kGradBias]));
    std::copy_n(grad_alpha.begin(), outputs_[kGradAlpha].size(), floats_of(outputs_[kGradAlpha]));

    parallel_for(ceil_div(width_, kStrip) * n_,
                 ceil_div(kTaskMultiplications, (tokens_ + kRows) * mixes_ * kStrip),
                 [&](std::int64_t begin, std::int64_t end) { through_strips({begin, end}); });
  }

 private:
  enum Output { kGradX, kGradPhi, kGradAlpha, kGradBias, kGradGamma };

  // Each array of the scratch memory holds one step of all its rows before the next step.
  struct Strip {
    std::int64_t stream;
    Range columns;  // within the stream
    float* phi;     // times gamma
    float* sums;    // over the tokens, of d_mix times x
    float* x;       // of a block of tokens
  };

  std::int64_t section_of(std::int64_t k) const { return std::min<std::int64_t>(k / n_, 2); }

  // From the gradients of hin, h_post and h_res to those of h_mix and inv_rms.
  HWY_NOINLINE void through_gates(Range tokens, double* sums) {
    const float* const alpha = floats_of(call_, "alpha");
    const float* const inv_rms = floats_of(call_, "inv_rms");
    const float* const h_mix = floats_of(call_, "h_mix");
    const float* const h_post = floats_of(call_, "h_post");
    const float* const d_h_post = floats_of(call_, "grad_h_post");
    const float* const d_h_res = floats_of(call_, "grad_h_res");
    const double pre_eps = call_.real("hc_eps");
    const double post_eps = mixes_ == 2 * n_ && call_.soc() != Soc::Ascend910B ? pre_eps : 0;
    std::vector<double> d_z(mixes_);
    for (std::int64_t t = tokens.begin; t < tokens.end; ++t) {
      for (std::int64_t i = 0; i < n_; ++i) {
        const double pre = h_pre_[t * n_ + i] - pre_eps;
        const double post = h_post[t * n_ + i] - post_eps;
        d_z[i] =
            dot<Format>(x_ + t * length_ + i * width_, d_hin_ + t * width_, width_, 4096) * pre * (1 - pre);
        d_z[n_ + i] = d_h_post[t * n_ + i] * post * (1 - post / 2);
      }
      std::copy_n(d_h_res + t * (mixes_ - 2 * n_), mixes_ - 2 * n_, d_z.begin() + 2 * n_);
      const double norm = inv_rms[t];
      double d_inv_rms = 0;
      for (std::int64_t k = 0; k < mixes_; ++k) {
        const double d_scaled = d_z[k] * alpha[k < n_ ? 0 : k < 2 * n_ ? 1 : 2];
        sums[k] += d_z[k];
        sums[mixes_ + k] += d_z[k] * h_mix[t * mixes_ + k] * norm;
        d_inv_rms += d_scaled * h_mix[t * mixes_ + k];
        by_token_[t * padded_mixes_ + k] = by_mix_[(t / kRows * mixes_ + k) * kRows + t % kRows] =
            static_cast<float>(d_scaled * norm);
      }
      through_norm_[t] = static_cast<float>(-d_inv_rms * norm * norm * norm / static_cast<double>(length_));
    }
  }

  HWY_NOINLINE void through_strips(Range strips) const {
    const std::shared_ptr<void> memory = allocate_bytes(4 * kStrip * (2 * padded_mixes_ + kBlockTokens));
    auto* const scratch = static_cast<float*>(memory.get());
    for (std::int64_t index = strips.begin; index < strips.end; ++index) {
      const std::int64_t column = index / n_ * kStrip;
      const Strip strip{index % n_,
                        {column, std::min(column + kStrip, width_)},
                        scratch,
                        scratch + kStrip * padded_mixes_,
                        scratch + 2 * kStrip * padded_mixes_};
      pack_phi(strip);
      std::fill(strip.sums, strip.x, 0.0F);
      for (std::int64_t first = 0; first < tokens_; first += kBlockTokens) {
        const std::int64_t end = std::min(first + kBlockTokens, tokens_);
        for (std::int64_t token = first; token < end; token += kRows) put_grad_x(strip, token);
        add_to_sums(strip, {first, end});
      }
      put_grad_phi_and_gamma(strip);
    }
    hwy::FlushStream();
  }

  HWY_INLINE Floats times_gamma(Floats values, std::int64_t column, std::int64_t count) const {
    return gamma_ == nullptr ? values : times(values, load_step<Format>(gamma_ + column, count));
  }

  HWY_NOINLINE void pack_phi(const Strip& strip) const {
    for (std::int64_t k = 0; k < mixes_; ++k) {
      for (std::int64_t done = 0; done < strip.columns.size(); done += kStep) {
        const std::int64_t column = strip.stream * width_ + strip.columns.begin + done;
        const std::int64_t count = std::min(kStep, strip.columns.size() - done);
        save(times_gamma(load_step<Format>(phi_ + k * length_ + column, count), column, count),
             strip.phi + done * mixes_ + k * kStep);
      }
    }
  }

  // For kRows tokens from `first` on, whose x it also keeps in the strip.
  HWY_NOINLINE void put_grad_x(const Strip strip, std::int64_t first) const {
    const std::int64_t rows = std::min<std::int64_t>(kRows, tokens_ - first);
    const std::int64_t mixes = mixes_;
    const std::int64_t length = length_;
    const std::int64_t width = width_;
    const float* const weights = &by_mix_[first * mixes];
    float* const kept = strip.x + first % kBlockTokens * kStep;
    HWY_ALIGN float products[kRows * kStrip];
    for (std::int64_t done = 0; done < strip.columns.size(); done += kStep) {
      // The next tokens, with their rows spread over the steps.
      for (std::int64_t row = kRows; row < 2 * kRows && done % 32 == 0; ++row) {
        const std::int64_t offset =
            2 * ((first + row) * length + strip.stream * width + strip.columns.begin + done);
        prefetch(address_of(x_) + offset);
        prefetch(address_of(d_hin_) + 2 * ((first + row) * width + strip.columns.begin + done));
        if (d_post_ != nullptr) prefetch(address_of(d_post_) + offset);
      }
      StepSums<kRows> sums;
      for (std::int64_t k = 0; k < mixes; ++k)
        sums.add(restore(strip.phi + done * mixes + k * kStep), weights + k * kRows);
      sums.for_each([&](int row, Floats sum)
                        NPUREF_INLINE_LAMBDA { save(sum, products + row * kStrip + done); });
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t token = first + row;
      const std::int64_t offset = token * length + strip.stream * width + strip.columns.begin;
      const std::uint16_t* const x = x_ + offset;
      const std::uint16_t* const d_hin = d_hin_ + token * width + strip.columns.begin;
      const std::uint16_t* const d_post = d_post_ == nullptr ? nullptr : d_post_ + offset;
      const float through_norm = through_norm_[token];
      const float h_pre = h_pre_[token * n_ + strip.stream];
      for_each_step(0, strip.columns.size(),
                    [&, to = grad_x_ + offset, streams = streams_](std::int64_t done, std::int64_t count)
                        NPUREF_INLINE_LAMBDA {
                          const Floats values = load_step<Format>(x + done, count);
                          save(values, kept + done * kBlockTokens + row * kStep);
                          Floats sum =
                              plus_product(restore(products + row * kStrip + done), values, through_norm);
                          sum = plus_product(sum, load_step<Format>(d_hin + done, count), h_pre);
                          if (d_post != nullptr) sum = plus(sum, load_step<Format>(d_post + done, count));
                          store_step<Format>(sum, to + done, count, streams);
                        });
    }
  }

  HWY_NOINLINE void add_to_sums(const Strip strip, Range tokens) const {
    const std::int64_t pitch = padded_mixes_;
    const float* const weights = &by_token_[tokens.begin * pitch];
    for (std::int64_t done = 0; done < strip.columns.size(); done += kStep) {
      for (std::int64_t k = 0; k < pitch; k += kRows) {
        StepSums<kRows> sums;
        for (std::int64_t t = 0; t < tokens.size(); ++t)
          sums.add(restore(strip.x + done * kBlockTokens + t * kStep), weights + t * pitch + k);
        sums.for_each([&](int row, Floats sum) NPUREF_INLINE_LAMBDA {
          float* const total = strip.sums + done * pitch + (k + row) * kStep;
          save(plus(restore(total), sum), total);
        });
      }
    }
  }

  HWY_NOINLINE void put_grad_phi_and_gamma(const Strip& strip) const {
    float* const grad_phi = floats_of(outputs_[kGradPhi]);
    float* const grad_gamma = floats_of(outputs_[kGradGamma]);
    HWY_ALIGN float totals[kStrip] = {};
    for (std::int64_t k = 0; k < mixes_; ++k) {
      for (std::int64_t done = 0; done < strip.columns.size(); done += kStep) {
        const std::int64_t column = strip.stream * width_ + strip.columns.begin + done;
        const std::int64_t count = std::min(kStep, strip.columns.size() - done);
        const Floats sum = restore(strip.sums + done * padded_mixes_ + k * kStep);
        store_step<Format>(times_gamma(sum, column, count), grad_phi + k * length_ + column, count);
        if (gamma_ == nullptr) continue;
        const Floats total =
            plus_product(restore(totals + done), sum, load_step<Format>(phi_ + k * length_ + column, count));
        save(total, totals + done);
        if (k + 1 == mixes_) store_step<Format>(total, grad_gamma + column, count);
      }
    }
  }

  const Call& call_;
  std::span<Tensor> outputs_;
  const std::uint16_t* x_;
  const std::uint16_t* d_hin_;
  const std::uint16_t* d_post_;  // or null
  const float* phi_;
  const float* gamma_;  // or null
  const float* h_pre_;
  std::uint16_t* grad_x_;
  std::int64_t n_;
  std::int64_t width_;
  std::int64_t length_;  // n * D
  std::int64_t tokens_;
  std::int64_t mixes_;
  std::int64_t padded_mixes_;
  bool streams_;
  // The gradient of h_mix, in the order of each product: [token][mix] and [token / kRows][mix][token %
  // kRows].
  std::vector<float> by_token_;
  std::vector<float> by_mix_;
  std::vector<float> through_norm_;  // what each token's x is multiplied by in grad_x
};

void run(const Call& call, std::span<Tensor> outputs) {
  if (call.input("x").dtype() == DType::BFloat16) return Backward<BFloat16Steps>(call, outputs).run();
  Backward<Float16Steps>(call, outputs).run();
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

void mhc_pre_backward(const Call& call, std::span<Tensor> outputs) {
  const StandardFloats standard_floats;
  NPUREF_CHOOSE(run)(call, outputs);
}

}  // namespace npuref::kernels
#endif
