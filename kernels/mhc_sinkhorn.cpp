#include <algorithm>
#include <utility>

#include "npuref/core/call.h"
#include "npuref/core/float_environment.h"
#include "npuref/core/memory.h"
#include "npuref/core/parallel.h"
#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/mhc_sinkhorn.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/exp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// Tokens are worked on side by side, one to a lane. Two vectors of them hide the wait for each division.
constexpr std::int64_t kBatch = 2 * kLanes;
constexpr std::int64_t kPaddedRow = 8;
constexpr std::int64_t kTaskEntries = 1 << 18;  // scaled in about 15 microseconds

// Entry (i, j) of a batch's matrices is the kBatch floats from (i * n + j) * kBatch on. A line is a row or a
// column: `between` floats lie between lines, and `along` between the entries of one. kSize is n, or 0.
template <int kSize>
HWY_INLINE void divide_lines(float* matrices, std::int64_t size, bool by_rows, F32 eps, float* divisors) {
  const std::int64_t n = kSize == 0 ? size : kSize;
  const std::int64_t between = (by_rows ? n : 1) * kBatch;
  const std::int64_t along = (by_rows ? 1 : n) * kBatch;
  for (std::int64_t index = 0; index < n * kBatch; index += kLanes) {
    float* const line = matrices + index / kBatch * between + index % kBatch;
    F32 sum = hn::LoadU(kF32, line);
#pragma GCC unroll 4
    for (std::int64_t k = 1; k < n; ++k) sum = sum + hn::LoadU(kF32, line + k * along);
    sum = sum + eps;
    hn::StoreU(sum, kF32, divisors + index);
    const F32 factor = hn::Set(kF32, 1) / sum;
#pragma GCC unroll 4
    for (std::int64_t k = 0; k < n; ++k)
      hn::StoreU(hn::LoadU(kF32, line + k * along) * factor, kF32, line + k * along);
  }
}

void subtract_maxima_and_raise(float* matrices, std::int64_t n) {
  for (std::int64_t index = 0; index < n * kBatch; index += kLanes) {
    float* const row = matrices + index / kBatch * n * kBatch + index % kBatch;
    F32 largest = hn::LoadU(kF32, row);
    for (std::int64_t j = 1; j < n; ++j) largest = hn::Max(largest, hn::LoadU(kF32, row + j * kBatch));
    for (std::int64_t j = 0; j < n; ++j)
      hn::StoreU(exp_of(hn::LoadU(kF32, row + j * kBatch) - largest), kF32, row + j * kBatch);
  }
}

// Turns [kBatch, entries] into [entries, kBatch], or back. Each round interleaves the two halves, or parts
// them again, and so moves one bit of the token's number. Gives whichever of the two arrays holds the result.
template <bool kBack>
float* transpose(float* from, float* to, std::int64_t entries) {
  const std::int64_t half = entries * kBatch / 2;
  for (std::int64_t moved = 1; moved < kBatch; moved *= 2, std::swap(from, to)) {
    for (std::int64_t i = 0; i < half; i += kLanes) {
      const F32 first = hn::LoadU(kF32, from + (kBack ? 2 * i : i));
      const F32 second = hn::LoadU(kF32, from + (kBack ? 2 * i + kLanes : half + i));
      if constexpr (kBack) {
        hn::StoreU(hn::ConcatEven(kF32, second, first), kF32, to + i);
        hn::StoreU(hn::ConcatOdd(kF32, second, first), kF32, to + half + i);
      } else {
        hn::StoreInterleaved2(first, second, kF32, to + 2 * i);
      }
    }
  }
  return from;
}

struct Job {
  const float* x;
  float* y;
  float* norms;  // or null, with `sums`
  float* sums;
  std::int64_t n;
  std::int64_t steps;
  float eps;
};

// Copies `rows` rows of n entries to each of `count` tokens, whose rows are `pitch` and tokens `stride`
// apart.
void spread(const float* batch, std::int64_t rows, std::int64_t n, std::int64_t count, float* to,
            std::int64_t pitch, std::int64_t stride) {
  for (std::int64_t token = 0; token < count; ++token) {
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < pitch; ++j)
        to[token * stride + i * pitch + j] = j < n ? batch[(i * n + j) * kBatch + token] : 0;
    }
  }
}

template <int kSize>
void scale_tokens(const Job& job, std::int64_t begin, std::int64_t end) {
  const std::int64_t n = kSize == 0 ? job.n : kSize;
  const std::int64_t pitch = ceil_div(n, kPaddedRow) * kPaddedRow;
  const F32 eps = hn::Set(kF32, job.eps);
  const std::int64_t size = n * n * kBatch;
  const std::shared_ptr<void> memory = allocate_bytes(4 * (2 * size + n * kBatch));
  auto* const scratch = static_cast<float*>(memory.get());
  float* const divisors = scratch + 2 * size;
  for (std::int64_t first = begin; first < end; first += kBatch) {
    const std::int64_t count = std::min(kBatch, end - first);
    std::fill(std::copy_n(job.x + first * n * n, count * n * n, scratch), scratch + size, 0.0F);
    float* const matrices = transpose<false>(scratch, scratch + size, n * n);
    const auto record = [&](std::int64_t step) {
      if (job.norms == nullptr) return;
      const std::int64_t index = (first * job.steps + step) * pitch;
      spread(matrices, n, n, count, job.norms + index * n, pitch, job.steps * n * pitch);
      spread(divisors, 1, step == 0 ? 0 : n, count, job.sums + index, pitch, job.steps * pitch);
    };
    subtract_maxima_and_raise(matrices, n);
    divide_lines<kSize>(matrices, n, true, hn::Zero(kF32), divisors);
    record(0);
    for (float* entry = matrices; entry < matrices + size; entry += kLanes)
      hn::StoreU(hn::LoadU(kF32, entry) + eps, kF32, entry);
    for (std::int64_t step = 1; step < job.steps; ++step) {
      divide_lines<kSize>(matrices, n, step % 2 == 0, eps, divisors);
      record(step);
    }
    float* const spare = matrices == scratch ? scratch + size : scratch;
    std::copy_n(transpose<true>(matrices, spare, n * n), count * n * n, job.y + first * n * n);
  }
}

void run(const Call& call, std::span<Tensor> outputs) {
  const Tensor& x = call.input("h_res");
  if (x.bytes().empty()) return;
  const Job job{.x = x.as<float>().data(),
                .y = outputs[0].as_mutable<float>().data(),
                .norms = outputs[1].as_mutable<float>().data(),
                .sums = outputs[2].as_mutable<float>().data(),
                .n = x.shape().back(),
                .steps = 2 * call.integer("num_iters"),
                .eps = call.real("eps")};
  const auto body = job.n == 4 ? scale_tokens<4> : scale_tokens<0>;
  parallel_for(x.size() / (job.n * job.n),
               ceil_div(kTaskEntries, job.n * job.n * job.steps * kBatch) * kBatch,
               [&](std::int64_t begin, std::int64_t end) { body(job, begin, end); });
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

void mhc_sinkhorn(const Call& call, std::span<Tensor> outputs) {
  const StandardFloats standard_floats;
  NPUREF_CHOOSE(run)(call, outputs);
}

}  // namespace npuref::kernels
#endif
