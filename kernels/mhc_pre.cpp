#include <algorithm>
#include <cmath>
#include <vector>

#include "npuref/core/parallel.h"
#include "npuref/kernels/kernels.h"
#include "npuref/kernels/projection.h"
#include "npuref/kernels/row_sum.h"

namespace npuref::kernels {
namespace {

float sigmoid(float z) { return 1 / (1 + std::exp(-z)); }

class MhcPre {
 public:
  MhcPre(const Call& call, std::span<Tensor> outputs)
      : x_(call.input("x")),
        outputs_(outputs),
        width_(x_.shape().back()),
        streams_(x_.shape().end()[-2]),
        alpha_(call.input("alpha").as<float>()),
        bias_(call.input("bias").as<float>()),
        norm_eps_(call.real("norm_eps")),
        pre_eps_(call.real("hc_eps")),
        post_eps_(alpha_.size() == 2 && call.soc() != Soc::Ascend910B ? pre_eps_ : 0),
        terms_(spaced_terms(x_.bytes().data(), streams_, 2 * width_)),
        product_{.dtype = x_.dtype(),
                 .x = x_.as<std::uint16_t>().data(),
                 .phi = call.input("phi").as<float>().data(),
                 .gamma = call.has_input("gamma") ? call.input("gamma").as<float>().data() : nullptr,
                 .columns = streams_ * width_,
                 .mixes = std::ssize(bias_),
                 .hf32 = call.integer("op_impl_mode") == 1 && call.soc() != Soc::Ascend910B} {}

  void run() const {
    constexpr std::int64_t kBlockTokens = 64;
    const std::int64_t tokens = x_.size() / product_.columns;
    parallel_for(tokens, kBlockTokens, [&](std::int64_t begin, std::int64_t end) {
      std::vector<float> sums((end - begin) * pitch());
      for (std::int64_t chunk = 0; chunk < chunks(); ++chunk)
        project_(product_, {begin, end}, chunk, sums.data());
      for (std::int64_t token = begin; token < end; ++token) mix(token, &sums[(token - begin) * pitch()]);
      merge_streams({begin, end}, {0, width_}, sums.data());
    });
  }

 private:
  enum Output { kHin, kPost, kResidual, kInvRms, kMix, kPre };

  std::int64_t chunks() const { return ceil_div(product_.columns, kProjectionChunk); }
  std::int64_t pitch() const { return product_.mixes + 1; }

  void put(Output output, std::int64_t token, const float* values, std::int64_t count) const {
    Tensor& tensor = outputs_[output];
    if (tensor.has_data()) std::copy_n(values, count, tensor.as_mutable<float>().data() + token * count);
  }

  // Turns a token's sums into its coefficients, in place, so that they start with h_pre.
  void mix(std::int64_t token, float* sums) const {
    const std::int64_t n = streams_;
    const std::int64_t mixes = product_.mixes;
    const float inv_rms = 1 / std::sqrt(sums[mixes] / static_cast<float>(product_.columns) + norm_eps_);
    put(kInvRms, token, &inv_rms, 1);
    put(kMix, token, sums, mixes);
    const auto logit = [&](std::int64_t k, int part) { return sums[k] * inv_rms * alpha_[part] + bias_[k]; };
    for (std::int64_t k = 0; k < n; ++k) sums[k] = sigmoid(logit(k, 0)) + pre_eps_;
    for (std::int64_t k = n; k < 2 * n; ++k) sums[k] = 2 * sigmoid(logit(k, 1)) + post_eps_;
    for (std::int64_t k = 2 * n; k < mixes; ++k) sums[k] = logit(k, 2);
    put(kPre, token, sums, n);
    put(kPost, token, sums + n, n);
    put(kResidual, token, sums + 2 * n, mixes - 2 * n);
  }

  void merge_streams(Range tokens, Range columns, const float* coefficients) const {
    const std::int64_t token_bytes = 2 * product_.columns;
    row_sum_({.dtype = x_.dtype(),
              .terms = terms_,
              .offset = tokens.begin * token_bytes,
              .row_bytes = token_bytes,
              .readable_bytes = std::ssize(x_.bytes()) - 2 * (streams_ - 1) * width_,
              .weights = coefficients,
              .weight_row_stride = pitch(),
              .weight_term_stride = 1,
              .output = outputs_[kHin].mutable_bytes().data() + 2 * tokens.begin * width_,
              .width = width_},
             {0, tokens.size()}, columns);
  }

  const Tensor& x_;
  std::span<Tensor> outputs_;
  std::int64_t width_;
  std::int64_t streams_;
  std::span<const float> alpha_;
  std::span<const float> bias_;
  float norm_eps_;
  float pre_eps_;
  float post_eps_;
  std::vector<const std::byte*> terms_;
  Projection product_;
  ProjectionFunction project_ = choose_projection();
  RowSumFunction row_sum_ = choose_row_sum();
};

}  // namespace

void mhc_pre(const Call& call, std::span<Tensor> outputs) {
  if (!call.input("x").bytes().empty()) MhcPre(call, outputs).run();
}

}  // namespace npuref::kernels
