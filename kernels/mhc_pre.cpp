#include <hwy/cache_control.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/core/float_environment.h"
#include "npuref/core/memory.h"
#include "npuref/core/parallel.h"
#include "npuref/kernels/projection.h"
#include "npuref/kernels/row_sum.h"

namespace npuref::kernels {
namespace {

// Enough to be worth another thread.
constexpr std::int64_t kTaskMultiplications = 1 << 19;
// Whole register tiles on every target.
constexpr std::int64_t kTokenGroup = 15;
// A block is up to four groups: enough to pay for reading phi, and few enough to stay in the last-level cache
// for hin. Groups of short tokens are multiplied to hold this many elements.
constexpr std::int64_t kLeastGroupElements = 1 << 15;
constexpr std::int64_t kBlockGroups = 4;
// Parts of a row of hin start at multiples of this, which keeps stores aligned.
constexpr std::int64_t kHinStep = 64;

float sigmoid(float z) { return 1 / (1 + std::exp(-z)); }

// Hands out blocks of tokens to threads, smaller towards the end so that all finish together.
class BlockQueue {
 public:
  BlockQueue(std::int64_t tokens, std::int64_t group, std::int64_t workers)
      : tokens_(tokens), group_(group), workers_(workers) {}

  // Empty when none are left.
  Range claim() {
    const std::int64_t size =
        std::clamp<std::int64_t>((tokens_ - next_) / (workers_ * group_), 1, kBlockGroups) * group_;
    const std::int64_t first = std::min(next_.fetch_add(size), tokens_);
    return {first, std::min(first + size, tokens_)};
  }

 private:
  std::int64_t tokens_;
  std::int64_t group_;
  std::int64_t workers_;
  std::atomic<std::int64_t> next_ = 0;
};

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
                 .hf32 = call.integer("op_impl_mode") == 1 && call.soc() != Soc::Ascend910B},
        segments_(product_.segments()),
        pitch_(product_.mixes + 1) {}

  // Both ways give the same bits, so the choice may depend on the thread count.
  void run() const {
    const std::int64_t tokens = x_.size() / product_.columns;
    const std::int64_t threads = num_threads();
    if (segments_ > 1 && tokens / threads < kBlockGroups * kTokenGroup) return share_columns(tokens, threads);
    share_tokens(tokens, threads);
  }

 private:
  enum Output { kHin, kPost, kResidual, kInvRms, kMix, kPre };

  // A block whose coefficients are known, and what is left of its hin.
  struct PendingHin {
    Range tokens;
    std::int64_t column = 0;
    const float* coefficients = nullptr;
    std::int64_t credit = 0;  // in elements of x
  };

  // With few tokens, a thread takes one segment of them all, and reads only its part of phi. Threads beyond
  // that divide the tokens too.
  void share_columns(std::int64_t tokens, std::int64_t threads) const {
    const std::int64_t size = tokens * pitch_;
    const std::int64_t group =
        ceil_div(ceil_div(tokens, ceil_div(threads, segments_)), kTokenGroup) * kTokenGroup;
    std::vector<float> sums(segments_ * size);
    // Reading phi takes about as long as three more tokens.
    const std::int64_t grain =
        ceil_div(kTaskMultiplications,
                 (std::min(group, tokens) + 3) * (product_.columns / segments_) * product_.mixes);
    parallel_for(ceil_div(tokens, group) * segments_, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t first = task / segments_ * group;
        const std::int64_t segment = task % segments_;
        projection_.project(product_, {first, std::min(first + group, tokens)}, segment,
                            &sums[segment * size + first * pitch_], {});
      }
    });
    const StandardFloats standard_floats;
    for (std::int64_t segment = 1; segment < segments_; ++segment) {
      for (std::int64_t i = 0; i < size; ++i) sums[i] += sums[segment * size + i];
    }
    mix({0, tokens}, sums.data());
    for_each_tile({.rows = tokens, .columns = width_, .cell_bytes = 2 * (streams_ + 1)},
                  [&](const Tile& tile, const Tile& /*next*/) {
                    merge_streams(tile, &sums[tile.rows.begin * pitch_]);
                  });
  }

  void share_tokens(std::int64_t tokens, std::int64_t threads) const {
    Projection product = product_;
    std::shared_ptr<void> packed;
    if (tokens > 2 * kTokenGroup) {
      const std::int64_t size = product.packed_chunk_size();
      packed = allocate_bytes(4 * product.chunks() * size);
      parallel_for(product.chunks(), ceil_div(kTaskMultiplications / 8, size),
                   [&](std::int64_t begin, std::int64_t end) {
                     for (std::int64_t chunk = begin; chunk < end; ++chunk)
                       projection_.pack(product_, chunk, static_cast<float*>(packed.get()) + chunk * size);
                   });
      product.packed_phi = static_cast<const float*>(packed.get());
    }
    const std::int64_t group = ceil_div(kLeastGroupElements, kTokenGroup * product.columns) * kTokenGroup;
    const std::int64_t workers = std::clamp<std::int64_t>(tokens / group, 1, threads);
    BlockQueue queue(tokens, group, workers);
    parallel_for(workers, 1,
                 [&](std::int64_t /*worker*/, std::int64_t /*end*/) { run_blocks(product, queue); });
  }

  // The product keeps the multipliers busy and leaves memory idle, and hin does the reverse. So a block's hin
  // is computed in thin slices during the next block's product, which fetches its tokens meanwhile.
  void run_blocks(const Projection& product, BlockQueue& queue) const {
    std::vector<float> sums;
    std::vector<float> coefficients;
    PendingHin pending;
    const SideWork side_work = [&](std::int64_t elements) { return merge_slice(pending, elements); };
    for (Range tokens = queue.claim(); tokens.size() > 0; tokens = queue.claim()) {
      sums.assign(tokens.size() * pitch_, 0);
      for (std::int64_t segment = 0; segment < segments_; ++segment)
        projection_.project(product, tokens, segment, sums.data(), side_work);
      merge_slice(pending, x_.size());
      mix(tokens, sums.data());
      coefficients.swap(sums);
      pending = {.tokens = tokens, .coefficients = coefficients.data()};
    }
    merge_slice(pending, x_.size());
    hwy::FlushStream();
  }

  // Computes hin from about that many more elements of x. Returns as many again, a token further on.
  std::span<const std::byte> merge_slice(PendingHin& pending, std::int64_t elements) const {
    const std::int64_t columns = product_.columns;
    auto& [tokens, column, coefficients, credit] = pending;
    credit += elements;
    while (tokens.size() > 0 && credit >= std::min(kHinStep, width_ - column) * streams_) {
      const std::int64_t rows =
          column == 0 ? std::clamp<std::int64_t>(credit / columns, 1, tokens.size()) : 1;
      const std::int64_t end = credit >= (width_ - column) * streams_
                                   ? width_
                                   : column + credit / (kHinStep * streams_) * kHinStep;
      merge_streams({{tokens.begin, tokens.begin + rows}, {column, end}}, coefficients);
      credit -= rows * (end - column) * streams_;
      column = end < width_ ? end : 0;
      tokens.begin += column == 0 ? rows : 0;
      coefficients += column == 0 ? rows * pitch_ : 0;
    }
    const std::int64_t first = (tokens.begin + 1) * columns + column * streams_ + credit;
    if (first >= tokens.end * columns) return {};
    return x_.bytes().subspan(2 * first, 2 * std::min(elements, tokens.end * columns - first));
  }

  void put(Output output, std::int64_t token, const float* values, std::int64_t count) const {
    Tensor& tensor = outputs_[output];
    if (tensor.has_data()) std::copy_n(values, count, tensor.as_mutable<float>().data() + token * count);
  }

  // Turns each token's products into its coefficients, in place, so that they start with h_pre.
  void mix(Range tokens, float* sums) const {
    const std::int64_t n = streams_;
    const std::int64_t mixes = product_.mixes;
    for (std::int64_t token = tokens.begin; token < tokens.end; ++token, sums += pitch_) {
      const float inv_rms = 1 / std::sqrt(sums[0] / static_cast<float>(product_.columns) + norm_eps_);
      float* const h = sums + 1;
      put(kInvRms, token, &inv_rms, 1);
      put(kMix, token, h, mixes);
      const auto logit = [&](std::int64_t k, int part) { return h[k] * inv_rms * alpha_[part] + bias_[k]; };
      for (std::int64_t k = 0; k < n; ++k) h[k] = sigmoid(logit(k, 0)) + pre_eps_;
      for (std::int64_t k = n; k < 2 * n; ++k) h[k] = 2 * sigmoid(logit(k, 1)) + post_eps_;
      for (std::int64_t k = 2 * n; k < mixes; ++k) h[k] = logit(k, 2);
      put(kPre, token, h, n);
      put(kPost, token, h + n, n);
      put(kResidual, token, h + 2 * n, mixes - 2 * n);
    }
  }

  // hin, from what mix() left for the tile's tokens.
  void merge_streams(const Tile& tile, const float* coefficients) const {
    const Range tokens = tile.rows;
    const std::int64_t token_bytes = 2 * product_.columns;
    ReadAhead nothing;
    Prefetcher prefetcher = nothing.start(0);
    row_sum_({.dtype = x_.dtype(),
              .terms = terms_,
              .offset = tokens.begin * token_bytes,
              .row_bytes = token_bytes,
              .readable_bytes = std::ssize(x_.bytes()) - 2 * (streams_ - 1) * width_,
              .weights = coefficients + 1,
              .weight_row_stride = pitch_,
              .weight_term_stride = 1,
              .output = outputs_[kHin].mutable_bytes().data() + 2 * tokens.begin * width_,
              .width = width_,
              .streams = exceeds_cache(std::ssize(x_.bytes()) + std::ssize(outputs_[kHin].bytes()))},
             {{0, tokens.size()}, tile.columns}, prefetcher);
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
  std::int64_t segments_;
  std::int64_t pitch_;  // of a token's sums
  ProjectionFunctions projection_ = choose_projection();
  RowSumFunction row_sum_ = choose_row_sum();
};

}  // namespace

void mhc_pre(const Call& call, std::span<Tensor> outputs) {
  if (!call.input("x").bytes().empty()) MhcPre(call, outputs).run();
}

}  // namespace npuref::kernels
