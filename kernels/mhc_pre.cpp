#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>
#include <vector>

#include "npuref/core/float_environment.h"
#include "npuref/core/parallel.h"
#include "npuref/kernels/kernels.h"
#include "npuref/kernels/projection.h"
#include "npuref/kernels/row_sum.h"

namespace npuref::kernels {
namespace {

// Enough to be worth another thread.
constexpr std::int64_t kTaskMultiplications = 1 << 19;
// A block is enough tokens to pay for reading phi, and few enough to stay in the last-level cache for hin.
constexpr std::int64_t kLeastBlock = 30;
constexpr std::int64_t kLargestBlock = 90;

float sigmoid(float z) { return 1 / (1 + std::exp(-z)); }

// Hands out blocks of tokens to threads, smaller towards the end so that all finish together.
class BlockQueue {
 public:
  BlockQueue(std::int64_t tokens, std::int64_t workers) : tokens_(tokens), workers_(workers) {}

  // Empty when none are left.
  Range claim() {
    const std::int64_t share = (tokens_ - next_) / workers_ / kLeastBlock * kLeastBlock;
    const std::int64_t size = std::clamp(share, kLeastBlock, kLargestBlock);
    const std::int64_t first = std::min(next_.fetch_add(size), tokens_);
    return {first, std::min(first + size, tokens_)};
  }

 private:
  std::int64_t tokens_;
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
        chunks_(ceil_div(product_.columns, kProjectionChunk)),
        pitch_(product_.mixes + 1) {}

  // Both ways give the same bits, so the choice may depend on the thread count.
  void run() const {
    const std::int64_t tokens = x_.size() / product_.columns;
    const std::int64_t threads = num_threads();
    if (tokens < threads * 2 * kLeastBlock && chunks_ >= std::min(threads, tokens / kLeastBlock + 1))
      return share_columns(tokens);
    const std::int64_t least =
        std::max(kLeastBlock, kTaskMultiplications / (product_.columns * product_.mixes));
    const std::int64_t workers = std::clamp<std::int64_t>(tokens / least, 1, threads);
    BlockQueue queue(tokens, workers);
    parallel_for(workers, 1, [&](std::int64_t /*worker*/, std::int64_t /*end*/) { run_blocks(queue); });
  }

 private:
  enum Output { kHin, kPost, kResidual, kInvRms, kMix, kPre };

  // With few tokens, each thread takes some columns of them all, and reads only its part of phi.
  void share_columns(std::int64_t tokens) const {
    const std::int64_t size = tokens * pitch_;
    std::vector<float> sums(chunks_ * size);
    // Reading phi takes about as long as three more tokens.
    const std::int64_t grain =
        ceil_div(kTaskMultiplications, (tokens + 3) * kProjectionChunk * product_.mixes);
    parallel_for(chunks_, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t chunk = begin; chunk < end; ++chunk) {
        ReadAhead nothing;
        project_(product_, {0, tokens}, chunk, &sums[chunk * size], nothing);
      }
    });
    const StandardFloats standard_floats;
    for (std::int64_t chunk = 1; chunk < chunks_; ++chunk) {
      for (std::int64_t i = 0; i < size; ++i) sums[i] += sums[chunk * size + i];
    }
    mix({0, tokens}, sums.data());
    for_each_tile({.rows = tokens, .columns = width_, .cell_bytes = 2 * (streams_ + 1)},
                  [&](const Tile& tile, const Tile& /*next*/) {
                    merge_streams(tile, &sums[tile.rows.begin * pitch_]);
                  });
  }

  // The product keeps the multipliers busy and leaves memory idle, and hin does the reverse. So a block's hin
  // is computed in slices between the next block's chunks, which fetch its tokens meanwhile.
  void run_blocks(BlockQueue& queue) const {
    Range earlier;
    std::vector<float> sums;
    std::vector<float> coefficients;
    for (Range tokens = queue.claim(), next; tokens.size() > 0; earlier = std::exchange(tokens, next)) {
      sums.assign(tokens.size() * pitch_, 0);
      for (std::int64_t chunk = 0; chunk < chunks_; ++chunk) {
        const std::int64_t done = earlier.size() * chunk / chunks_;
        const Range slice{earlier.begin + done, earlier.begin + earlier.size() * (chunk + 1) / chunks_};
        next = chunk + 1 == chunks_ ? queue.claim() : tokens;
        ReadAhead ahead = read_ahead(tokens, chunk, next, slice);
        project_(product_, tokens, chunk, sums.data(), ahead);
        merge_streams({slice, {0, width_}}, coefficients.data() + done * pitch_);
      }
      mix(tokens, sums.data());
      coefficients.swap(sums);
    }
    merge_streams({earlier, {0, width_}}, coefficients.data(), true);
  }

  void add_chunk(ReadAhead& ahead, std::int64_t token, std::int64_t chunk) const {
    ahead.add(product_.x + token * product_.columns + chunk * kProjectionChunk,
              2 * product_.columns_of(chunk));
  }

  // What to fetch during a chunk's product: its own tokens, running on into `next`, with parts of `slice`
  // between them. A longer lead would be evicted, as tokens tend to share cache sets.
  ReadAhead read_ahead(Range tokens, std::int64_t chunk, Range next, Range slice) const {
    const std::int64_t count = tokens.size();
    const std::int64_t lead = std::min<std::int64_t>(count, 15);
    const std::int64_t part = chunks_ > 2 ? slice.size() * product_.columns / count : 0;
    ReadAhead ahead;
    for (std::int64_t i = 0; i < count; ++i) {
      if (i + lead < count) {
        add_chunk(ahead, tokens.begin + i + lead, chunk);
      } else if (i + lead - count < next.size()) {
        add_chunk(ahead, next.begin + i + lead - count, (chunk + 1) % chunks_);
      }
      ahead.add(product_.x + slice.begin * product_.columns + i * part, 2 * part);
    }
    return ahead;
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
  void merge_streams(const Tile& tile, const float* coefficients, bool reads_ahead = false) const {
    const Range tokens = tile.rows;
    if (tokens.size() == 0) return;
    const std::int64_t token_bytes = 2 * product_.columns;
    ReadAhead ahead;
    if (reads_ahead)
      ahead.add(terms_[0] + (tokens.begin + 1) * token_bytes, (tokens.size() - 1) * token_bytes);
    Prefetcher prefetcher = ahead.start((tokens.size() - 1) * token_bytes);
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
              .streams = exceeds_cache(std::ssize(outputs_[kHin].bytes()))},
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
  std::int64_t chunks_;
  std::int64_t pitch_;  // of a token's sums
  ProjectionFunction project_ = choose_projection();
  RowSumFunction row_sum_ = choose_row_sum();
};

}  // namespace

void mhc_pre(const Call& call, std::span<Tensor> outputs) {
  if (!call.input("x").bytes().empty()) MhcPre(call, outputs).run();
}

}  // namespace npuref::kernels
