#include <hwy/cache_control.h>

#include <algorithm>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/core/convert.h"
#include "npuref/core/float_environment.h"
#include "npuref/core/parallel.h"
#include "npuref/kernels/dispatch.h"
#include "npuref/kernels/sequences.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/nsa_compress_grad.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kLeadBytes = 4 << 10;
// Each task sums weightGrad for its own tokens. Their count follows from the shape, and so do the bits.
constexpr std::int64_t kMostTasks = 64;
constexpr std::int64_t kLeastTaskBytes = 256 << 10;
constexpr std::int64_t kLeastTaskBlocks = 8;

struct Job {
  const std::uint16_t* gradient;
  const std::uint16_t* input;
  const float* weights;
  std::uint16_t* input_gradient;
  std::int64_t heads;
  std::int64_t width;
  std::int64_t block;
  std::int64_t stride;
  bool streams;
  std::span<const Sequence> sequences;
};

// What one token has to do with some neighbouring windows that hold it.
struct Visit {
  std::int64_t token;
  std::int64_t window;    // the first of them
  std::int64_t position;  // of the token in that one
  bool continues;         // earlier windows have left their share of inputGrad in `carried`
  bool finishes;
  float* carried;
  float* dots;  // a vector for each weight
};

// Both gradients in one pass over the token's elements. kAlone says that no other window holds it.
template <class Format, int kWindows, bool kAlone>
HWY_NOINLINE void visit_windows(const Job job, const Visit visit) {
  const std::int64_t row = job.heads * job.width;
  for (std::int64_t head = 0; head < job.heads; ++head) {
    const std::int64_t offset = visit.token * row + head * job.width;
    const std::uint16_t* const gradient = job.gradient + visit.window * row + head * job.width;
    const auto weight_index = [&](int m) { return (visit.position - m * job.stride) * job.heads + head; };
    F32 weights[kWindows];
    F32 dots[kWindows][2];
#pragma GCC unroll 2
    for (int m = 0; m < kWindows; ++m) {
      weights[m] = hn::Set(kF32, job.weights[weight_index(m)]);
      dots[m][0] = dots[m][1] = hn::Zero(kF32);
    }
    for_each_step(0, job.width, [&](std::int64_t column, std::int64_t count) NPUREF_INLINE_LAMBDA {
      prefetch(address_of(job.input + offset + column) + kLeadBytes);
      const std::int64_t place = head * (job.width + kStep) + column;
      const Floats x = load_step<Format>(job.input + offset + column, count);
      Floats sum = !kAlone && visit.continues ? restore(visit.carried + place) : no_floats();
#pragma GCC unroll 2
      for (int m = 0; m < kWindows; ++m) {
        const Floats g = load_step<Format>(gradient + m * row + column, count);
        sum = plus_product(sum, g, {weights[m], weights[m]});
        dots[m][0] = hn::MulAdd(g.first, x.first, dots[m][0]);
        dots[m][1] = hn::MulAdd(g.second, x.second, dots[m][1]);
      }
      if (!kAlone && !visit.finishes) return save(sum, visit.carried + place);
      store_step<Format>(sum, job.input_gradient + offset + column, count, job.streams);
    });
#pragma GCC unroll 2
    for (int m = 0; m < kWindows; ++m) {
      float* const total = visit.dots + weight_index(m) * kLanes;
      hn::StoreU(hn::LoadU(kF32, total) + (dots[m][0] + dots[m][1]), kF32, total);
    }
  }
}

// Writes the tokens' rows of inputGrad, and their share of weightGrad to `share`.
template <class Format>
void visit_tokens(const Job& job, Range tokens, float* share) {
  const std::int64_t row = job.heads * job.width;
  std::vector<float> dots(job.block * job.heads * kLanes);
  std::vector<float> carried(job.block - job.stride > job.stride ? job.heads * (job.width + kStep) : 0);
  auto next = std::ranges::upper_bound(job.sequences, tokens.begin, {}, &Sequence::first_token);
  for (std::int64_t token = tokens.begin; token < tokens.end; ++token) {
    if (next != job.sequences.end() && next->first_token == token) ++next;
    const Sequence sequence = next == job.sequences.begin() ? Sequence{} : next[-1];
    const std::int64_t local = token - sequence.first_token;
    const std::int64_t first = local < job.block ? 0 : (local - job.block) / job.stride + 1;
    const std::int64_t end = std::min(local / job.stride + 1, sequence.windows.size());
    if (first >= end) std::fill_n(job.input_gradient + token * row, row, 0);
    // Each token fetches its part of the next window's gradient.
    const std::int64_t part = ceil_div(2 * row, std::min(job.stride, job.block));
    const std::uintptr_t coming =
        address_of(job.gradient) + 2 * (sequence.windows.begin + end) * row + local % job.stride * part;
    for (std::int64_t byte = 0; byte < part && first < end; byte += 64) prefetch(coming + byte);
    for (std::int64_t m = first; m < end; m += 2) {
      const auto visit = end - first == 2 ? visit_windows<Format, 2, true>
                         : end - m > 1    ? visit_windows<Format, 2, false>
                                          : visit_windows<Format, 1, false>;
      visit(job, {token, sequence.windows.begin + m, local - m * job.stride, m > first, end - m <= 2,
                  carried.data(), dots.data()});
    }
  }
  hwy::FlushStream();
  for (std::int64_t i = 0; i < job.block * job.heads; ++i)
    share[i] = hn::GetLane(hn::SumOfLanes(kF32, hn::LoadU(kF32, &dots[i * kLanes])));
}

void run(const Call& call, std::span<Tensor> outputs) {
  const Tensor& input = call.input("input");
  const Tensor& weight = call.input("weight");
  if (input.bytes().empty()) {
    std::ranges::fill(outputs[1].as_mutable<std::uint16_t>(), 0);
    return;
  }
  std::vector<float> weights(weight.size());
  read_values(weight, 0, weights);
  const std::vector<Sequence> sequences = sequences_with_windows(call);
  std::uint16_t* const input_gradient = outputs[0].as_mutable<std::uint16_t>().data();
  const Job job{.gradient = call.input("outputGrad").as<std::uint16_t>().data(),
                .input = input.as<std::uint16_t>().data(),
                .weights = weights.data(),
                .input_gradient = input_gradient,
                .heads = input.shape()[1],
                .width = input.shape()[2],
                .block = weight.shape()[0],
                .stride = call.integer("compressStride"),
                .streams = can_stream(input_gradient, input.shape()[2], 2 * std::ssize(input.bytes())),
                .sequences = sequences};
  const std::int64_t tokens = input.shape()[0];
  const std::int64_t grain = std::max({ceil_div(tokens, kMostTasks), kLeastTaskBlocks * job.block,
                                       kLeastTaskBytes / (2 * job.heads * job.width)});
  std::vector<float> shares(ceil_div(tokens, grain) * weights.size());
  const auto body =
      input.dtype() == DType::BFloat16 ? visit_tokens<BFloat16Steps> : visit_tokens<Float16Steps>;
  parallel_for(tokens, grain, [&](std::int64_t begin, std::int64_t end) {
    body(job, {begin, end}, &shares[begin / grain * weights.size()]);
  });

  std::vector<double> totals(weights.size());
  for (auto share = shares.begin(); share != shares.end();) {
    for (double& total : totals) total += *share++;
  }
  write_values(outputs[1], 0, totals);
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

void nsa_compress_grad(const Call& call, std::span<Tensor> outputs) {
  const StandardFloats standard_floats;
  NPUREF_CHOOSE(run)(call, outputs);
}

}  // namespace npuref::kernels
#endif
