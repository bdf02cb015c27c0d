#include "npuref/kernels/projection.h"

#include <algorithm>

#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/projection.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// A tile's sums, and one operand from each of its tokens or mixes, fill the vector registers.
constexpr int kTileTokens = 4;
constexpr int kTileMixes = HWY_ARCH_X86 && kLanes < 16 ? 3 : 6;
constexpr std::int64_t kPanelMixes = 24;
// One cache line more than a chunk, so that rows fall into different cache sets.
constexpr std::int64_t kPitch = kProjectionChunk + 16;

// Ties away from zero.
HWY_INLINE F32 round_to_hf32(F32 values) {
  return hn::IfThenElse(hn::IsNaN(values), values,
                        float_of((bits_of(values) + u32(0x1000)) & u32(0xFFFFE000)));
}

// `count` elements, followed by zeros if they do not fill a vector.
template <class Format, class T>
HWY_INLINE F32 load_padded(const T* from, std::int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return Format::load(reinterpret_cast<const typename Format::Bits*>(from));
  HWY_ALIGN T padded[kLanes] = {};
  std::copy_n(from, count, padded);
  return Format::load(reinterpret_cast<const typename Format::Bits*>(padded));
}

void pack_phi(const Projection& job, Range mixes, Range columns, float* panel) {
  for (std::int64_t mix = 0; mix < mixes.size(); ++mix) {
    const float* const from = job.phi + (mixes.begin + mix) * job.columns + columns.begin;
    for (std::int64_t i = 0; i < columns.size(); i += kLanes) {
      const F32 values = load_padded<Float32>(from + i, columns.size() - i);
      hn::Store(job.hf32 ? round_to_hf32(values) : values, kF32, panel + mix * kPitch + i);
    }
  }
}

// Returns the sum of squares.
template <class Format>
float widen_token(const Projection& job, std::int64_t token, Range columns, float* to) {
  const std::uint16_t* const from = job.x + token * job.columns + columns.begin;
  F32 squares = hn::Zero(kF32);
  for (std::int64_t i = 0; i < columns.size(); i += kLanes) {
    F32 values = load_padded<Format>(from + i, columns.size() - i);
    squares = hn::MulAdd(values, values, squares);
    if (job.gamma != nullptr)
      values = values * load_padded<Float32>(job.gamma + columns.begin + i, columns.size() - i);
    hn::Store(job.hf32 ? round_to_hf32(values) : values, kF32, to + i);
  }
  return hn::GetLane(hn::SumOfLanes(kF32, squares));
}

template <int kTokens>
void multiply_tile(const float* x, const float* panel, std::int64_t mixes, std::int64_t columns, float* sums,
                   std::int64_t sums_pitch) {
  F32 tile[kTokens * kTileMixes];
#pragma GCC unroll 24
  for (F32& sum : tile) sum = hn::Zero(kF32);
  const float* phi[kTileMixes];
#pragma GCC unroll 6
  for (int mix = 0; mix < kTileMixes; ++mix)
    phi[mix] = panel + std::min<std::int64_t>(mix, mixes - 1) * kPitch;
  for (std::int64_t i = 0; i < columns; i += kLanes) {
#pragma GCC unroll 6
    for (int mix = 0; mix < kTileMixes; ++mix) {
      const F32 factor = hn::LoadU(kF32, phi[mix] + i);
#pragma GCC unroll 4
      for (int token = 0; token < kTokens; ++token) {
        F32& sum = tile[token * kTileMixes + mix];
        sum = hn::MulAdd(hn::Load(kF32, x + token * kPitch + i), factor, sum);
      }
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < kTokens * kTileMixes; ++i) {
    if (i % kTileMixes < mixes) {
      sums[i / kTileMixes * sums_pitch + i % kTileMixes] += hn::GetLane(hn::SumOfLanes(kF32, tile[i]));
    }
  }
}

void project(const Projection& job, Range tokens, std::int64_t chunk, float* sums) {
  const Range columns{chunk * kProjectionChunk, std::min((chunk + 1) * kProjectionChunk, job.columns)};
  const auto widen = job.dtype == DType::BFloat16 ? widen_token<BFloat16> : widen_token<Float16>;
  const std::int64_t pitch = job.mixes + 1;
  HWY_ALIGN float panel[kPanelMixes * kPitch];
  HWY_ALIGN float x[kTileTokens * kPitch];
  for (std::int64_t first = 0; first < job.mixes; first += kPanelMixes) {
    const Range mixes{first, std::min(first + kPanelMixes, job.mixes)};
    pack_phi(job, mixes, columns, panel);
    for (std::int64_t token = 0, count = 0; token < tokens.size(); token += count) {
      count = tokens.size() - token >= kTileTokens ? kTileTokens : 1;
      for (std::int64_t i = 0; i < count; ++i) {
        const float squares = widen(job, tokens.begin + token + i, columns, x + i * kPitch);
        if (first == 0) sums[(token + i) * pitch + job.mixes] += squares;
      }
      const auto multiply = count == 1 ? multiply_tile<1> : multiply_tile<kTileTokens>;
      for (std::int64_t mix = 0; mix < mixes.size(); mix += kTileMixes) {
        multiply(x, panel + mix * kPitch, mixes.size() - mix, columns.size(),
                 sums + token * pitch + first + mix, pitch);
      }
    }
  }
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

ProjectionFunction choose_projection() { return NPUREF_CHOOSE(project); }

}  // namespace npuref::kernels
#endif
