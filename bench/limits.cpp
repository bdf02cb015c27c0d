#include "npuref/bench/limits.h"

#include <benchmark/benchmark.h>

#include "npuref/core/parallel.h"
#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/bench/limits.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "npuref/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kLine = 64 / sizeof(float);
constexpr std::int64_t kAhead = 32 * kLine;

float read_floats(const float* from, std::int64_t count) {
  F32 seen = hn::Zero(kF32);
  for (std::int64_t i = 0; i + kLine <= count; i += kLine) {
    hwy::Prefetch(from + i + kAhead);
    seen = seen | hn::Load(kF32, from + i);
  }
  return hn::GetLane(seen);
}

void copy_floats(const float* from, std::int64_t count, float* to) {
  for (std::int64_t i = 0; i + kLanes <= count; i += kLanes) {
    hwy::Prefetch(from + i + kAhead);
    hn::Stream(hn::Load(kF32, from + i), kF32, to + i);
  }
  hwy::FlushStream();
}

double multiply_add_floats(float factor) {
  constexpr int kChains = HWY_ARCH_X86 && kLanes < 16 ? 12 : 24;
  constexpr int kRounds = 1 << 19;
  const F32 factors = hn::Set(kF32, factor);
  F32 chains[kChains];
#pragma GCC unroll 24
  for (int i = 0; i < kChains; ++i) chains[i] = hn::Iota(kF32, static_cast<float>(i));
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 24
    for (F32& chain : chains) chain = hn::MulAdd(factors, factors, chain);
  }
  F32 total = hn::Zero(kF32);
#pragma GCC unroll 24
  for (const F32& chain : chains) total = total + chain;
  benchmark::DoNotOptimize(hn::GetLane(hn::SumOfLanes(kF32, total)));
  return 2.0 * kChains * kLanes * kRounds;
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::bench {
namespace {

using namespace kernels;

constexpr std::int64_t kTaskFloats = 1 << 16;

const float* floats(std::span<const std::byte> bytes) { return reinterpret_cast<const float*>(bytes.data()); }

}  // namespace

void stream_read(std::span<const std::byte> bytes) {
  const auto read = NPUREF_CHOOSE(read_floats);
  parallel_for(std::ssize(bytes) / 4, kTaskFloats, [&](std::int64_t begin, std::int64_t end) {
    benchmark::DoNotOptimize(read(floats(bytes) + begin, end - begin));
  });
}

void stream_copy(std::span<const std::byte> from, std::span<std::byte> to) {
  const auto copy = NPUREF_CHOOSE(copy_floats);
  parallel_for(std::ssize(from) / 4, kTaskFloats, [&](std::int64_t begin, std::int64_t end) {
    copy(floats(from) + begin, end - begin, reinterpret_cast<float*>(to.data()) + begin);
  });
}

double multiply_add() {
  const auto spin = NPUREF_CHOOSE(multiply_add_floats);
  const int threads = num_threads();
  double operations = 0;
  parallel_for(threads, 1, [&](std::int64_t thread, std::int64_t /*end*/) {
    const double done = spin(1.0F / static_cast<float>(threads));
    if (thread == 0) operations = done * threads;
  });
  return operations;
}

}  // namespace npuref::bench
#endif
