#include "npuref/kernels/projection.h"

#include <algorithm>
#include <memory>

#include "npuref/core/memory.h"
#include "npuref/core/shape.h"
#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/projection.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// A tile is kTileSums sums for each of kTileTokens tokens; they and their operands fill the vector registers.
// The tokens stay in the first-level cache while phi streams past from the second.
constexpr bool kFewRegisters = HWY_ARCH_X86 && kLanes < 16;
constexpr int kTileTokens = kFewRegisters ? 3 : 5;
constexpr int kTileSums = kFewRegisters ? 4 : 5;
// One cache line more than a chunk, so that rows fall into different cache sets.
constexpr std::int64_t kPitch = kProjectionChunk + 16;

// The most that is fetched ahead beside one vector of a tile.
constexpr int kFetchBytes = 8 * kLanes;

// Beyond this, a copy of phi whose rows neither straddle cache lines nor share cache sets pays for itself.
constexpr std::int64_t kMostTokensUnpacked = 40;

// One chunk of the product, from some token on.
struct Chunk {
  const std::uint16_t* x;
  std::int64_t x_pitch;
  const float* phi;  // each row readable to the end of its last vector
  std::int64_t phi_pitch;
  const float* gamma;
  std::int64_t columns;
  std::int64_t mixes;
  bool hf32;
  float* sums;
  Prefetcher* prefetcher;
};

// Ties away from zero.
HWY_INLINE F32 round_to_hf32(F32 values) {
  return hn::IfThenElse(hn::IsNaN(values), values,
                        float_of((bits_of(values) + u32(0x1000)) & u32(0xFFFFE000)));
}

// Copies the chunk of phi into aligned rows that are padded with zeros.
std::shared_ptr<void> pack_phi(Chunk& chunk) {
  const std::int64_t pitch = (ceil_div(chunk.columns, 16) | 1) * 16;
  std::shared_ptr<void> memory = allocate_bytes(4 * chunk.mixes * pitch);
  for (std::int64_t mix = 0; mix < chunk.mixes; ++mix) {
    float* const row = static_cast<float*>(memory.get()) + mix * pitch;
    std::fill(std::copy_n(chunk.phi + mix * chunk.phi_pitch, chunk.columns, row), row + pitch, 0);
    for (std::int64_t i = 0; i < chunk.columns && chunk.hf32; i += kLanes) {
      hn::Store(round_to_hf32(hn::Load(kF32, row + i)), kF32, row + i);
    }
  }
  chunk.phi = static_cast<const float*>(memory.get());
  chunk.phi_pitch = pitch;
  return memory;
}

// Sums `first` to `first + kTileSums - 1` of kTokens tokens. Sum 0 is the squares, and sum k + 1 is mix k.
template <int kTokens>
class SumTile {
 public:
  HWY_INLINE SumTile(const Chunk& chunk, std::int64_t first) : chunk_(chunk), first_(first) {
#pragma GCC unroll 25
    for (F32& sum : sums_) sum = hn::Zero(kF32);
#pragma GCC unroll 5
    for (int j = 0; j < kTileSums; ++j) {
      rows_[j] = chunk.phi + (std::clamp<std::int64_t>(first + j, 1, chunk.mixes) - 1) * chunk.phi_pitch;
    }
  }

  // Calls step(column) for each vector that starts before `end`.
  template <class Step>
  HWY_INLINE void for_each_vector(std::int64_t end, const Step& step) const {
    Prefetcher prefetcher = *chunk_.prefetcher;
    for (std::int64_t column = 0; column < end; column += kLanes) {
      prefetcher.advance<kFetchBytes>();
      step(column);
    }
    *chunk_.prefetcher = prefetcher;
  }

  // Adds token(t) * phi to the sums from kFrom on.
  template <int kFrom, class Token>
  HWY_INLINE void multiply(std::int64_t column, const Token& token) {
    F32 phi[kTileSums];
#pragma GCC unroll 5
    for (int j = kFrom; j < kTileSums; ++j) phi[j] = hn::LoadU(kF32, rows_[j] + column);
#pragma GCC unroll 5
    for (int t = 0; t < kTokens; ++t) {
      const F32 values = token(t);
#pragma GCC unroll 5
      for (int j = kFrom; j < kTileSums; ++j) sum(t, j) = hn::MulAdd(values, phi[j], sum(t, j));
    }
  }

  HWY_INLINE F32& sum(int token, int j) { return sums_[token * kTileSums + j]; }

  // Lanes are added up in an order that does not depend on kTokens.
  HWY_INLINE void finish() const {
    HWY_ALIGN float totals[kCount + kLanes];
#pragma GCC unroll 7
    for (int i = 0; i < kCount; i += kLanes) {
      const U32 reduced =
          reduce_each<kLanes>([&](int j) HWY_ATTR { return j < kCount ? bits_of(sums_[j]) : u32(0); },
                              [](U32 a, U32 b) HWY_ATTR { return bits_of(float_of(a) + float_of(b)); }, i);
      hn::Store(float_of(reduced), kF32, totals + i);
    }
    const std::int64_t pitch = chunk_.mixes + 1;
    for (std::int64_t j = 0; j < kTileSums && first_ + j < pitch; ++j) {
#pragma GCC unroll 5
      for (int t = 0; t < kTokens; ++t) chunk_.sums[t * pitch + first_ + j] += totals[t * kTileSums + j];
    }
  }

 private:
  static constexpr int kCount = kTokens * kTileSums;

  const Chunk& chunk_;
  std::int64_t first_;
  const float* rows_[kTileSums];
  F32 sums_[kCount];
};

// The first tile also widens the tokens for the others, while the multipliers are busy anyway. kPlain leaves
// out gamma and HF32.
template <int kTokens, class Format, bool kPlain>
HWY_NOINLINE void sum_first_tile(const Chunk& chunk, float* widened) {
  const std::int64_t whole = chunk.columns / kLanes * kLanes;
  const std::int64_t left = chunk.columns - whole;
  HWY_ALIGN std::uint16_t x_tail[kTokens * kLanes] = {};
  HWY_ALIGN float gamma_tail[kLanes] = {};
  const bool has_gamma = !kPlain && chunk.gamma != nullptr;
  const bool hf32 = !kPlain && chunk.hf32;
  for (int t = 0; t < kTokens && left > 0; ++t)
    std::copy_n(chunk.x + t * chunk.x_pitch + whole, left, x_tail + t * kLanes);
  if (has_gamma && left > 0) std::copy_n(chunk.gamma + whole, left, gamma_tail);

  SumTile<kTokens> tile(chunk, 0);
  const auto step = [&](std::int64_t column, const std::uint16_t* x, std::int64_t pitch, const float* gamma)
                        NPUREF_INLINE_LAMBDA {
                          tile.template multiply<1>(column, [&](int t) NPUREF_INLINE_LAMBDA {
                            F32 values = Format::load(x + t * pitch);
                            tile.sum(t, 0) = hn::MulAdd(values, values, tile.sum(t, 0));
                            if (has_gamma) values = values * hn::LoadU(kF32, gamma);
                            if (hf32) values = round_to_hf32(values);
                            hn::Store(values, kF32, widened + t * kPitch + column);
                            return values;
                          });
                        };
  tile.for_each_vector(whole, [&, x = chunk.x, pitch = chunk.x_pitch,
                               gamma = chunk.gamma](std::int64_t column) NPUREF_INLINE_LAMBDA {
    step(column, x + column, pitch, has_gamma ? gamma + column : nullptr);
  });
  if (left > 0) step(whole, x_tail, kLanes, gamma_tail);
  tile.finish();
}

template <int kTokens>
void sum_tokens(const Chunk& chunk, DType dtype) {
  HWY_ALIGN float widened[kTokens * kPitch];
  if (dtype == DType::Float16) {
    sum_first_tile<kTokens, Float16, false>(chunk, widened);
  } else if (chunk.gamma != nullptr || chunk.hf32) {
    sum_first_tile<kTokens, BFloat16, false>(chunk, widened);
  } else {
    sum_first_tile<kTokens, BFloat16, true>(chunk, widened);
  }
  for (std::int64_t first = kTileSums; first <= chunk.mixes; first += kTileSums) {
    SumTile<kTokens> tile(chunk, first);
    tile.for_each_vector(chunk.columns, [&](std::int64_t column) NPUREF_INLINE_LAMBDA {
      tile.template multiply<0>(
          column, [&](int t) NPUREF_INLINE_LAMBDA { return hn::Load(kF32, widened + t * kPitch + column); });
    });
    tile.finish();
  }
}

void project(const Projection& job, Range tokens, std::int64_t index, float* sums, ReadAhead& ahead) {
  const std::int64_t column = index * kProjectionChunk;
  Chunk chunk{.x = job.x + tokens.begin * job.columns + column,
              .x_pitch = job.columns,
              .phi = job.phi + column,
              .phi_pitch = job.columns,
              .gamma = job.gamma == nullptr ? nullptr : job.gamma + column,
              .columns = job.columns_of(index),
              .mixes = job.mixes,
              .hf32 = job.hf32,
              .sums = sums};
  Prefetcher prefetcher =
      ahead.start(ceil_div(tokens.size(), kTileTokens) * ceil_div(job.mixes + 1, kTileSums) *
                  (chunk.columns / kLanes) * kFetchBytes);
  chunk.prefetcher = &prefetcher;
  const bool packs = job.hf32 || chunk.columns % kLanes != 0 || tokens.size() > kMostTokensUnpacked;
  const std::shared_ptr<void> packed = packs ? pack_phi(chunk) : nullptr;

  for (std::int64_t left = tokens.size(), count = 0; left > 0; left -= count) {
    chunk.x += count * chunk.x_pitch;
    chunk.sums += count * (job.mixes + 1);
    count = left >= kTileTokens ? kTileTokens : std::min<std::int64_t>(left, 2);
    (count == 1 ? sum_tokens<1> : count == 2 ? sum_tokens<2> : sum_tokens<kTileTokens>)(chunk, job.dtype);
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
