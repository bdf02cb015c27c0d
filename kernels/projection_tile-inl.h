// The register tile of MhcPre's matrix product. Compiled once for each target.
#if defined(NPUREF_KERNELS_PROJECTION_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUREF_KERNELS_PROJECTION_TILE_INL_H
#undef NPUREF_KERNELS_PROJECTION_TILE_INL_H
#else
#define NPUREF_KERNELS_PROJECTION_TILE_INL_H
#endif

#include <algorithm>
#include <span>

#include "npuref/kernels/floats-inl.h"
#include "npuref/kernels/projection.h"
#include "npuref/kernels/read_ahead.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {

// A tile is kTileSums sums for each of kTileTokens tokens; they and their operands fill the vector registers.
// The tokens stay in the first-level cache while phi streams past from the second.
constexpr bool kFewRegisters = HWY_ARCH_X86 && kLanes < 16;
constexpr int kTileTokens = kFewRegisters ? 3 : 5;
constexpr int kTileSums = kFewRegisters ? 4 : Projection::kMostTileSums;
// One cache line more than a chunk, so that rows fall into different cache sets.
constexpr std::int64_t kWidenedPitch = Projection::kChunk + 16;

// Ties away from zero.
HWY_INLINE F32 round_to_hf32(F32 values) {
  return hn::IfThenElse(hn::IsNaN(values), values,
                        float_of((bits_of(values) + u32(0x1000)) & u32(0xFFFFE000)));
}

// How a token's sums are shared among tiles. The later tiles have one sum less, so that few sums are wasted.
struct SumTiles {
  explicit SumTiles(std::int64_t mixes)
      : count(ceil_div(mixes + 1, kTileSums)),
        full(std::max<std::int64_t>(mixes + 1 - count * (kTileSums - 1), 1)) {}

  std::int64_t first_sum(std::int64_t tile) const { return tile * (kTileSums - 1) + std::min(tile, full); }

  std::int64_t count;
  std::int64_t full;
};

// One chunk of one tile's tokens, for all sums.
struct Strip {
  const std::uint16_t* x;
  const float* phi;
  std::int64_t pitch;  // of x, and of phi unless it is packed
  const float* gamma;
  std::int64_t columns;
  std::int64_t mixes;
  SumTiles tiles;
  bool hf32;

  bool opens_segment;
  bool closes_segment;
  float* partials;  // a vector for each sum, kept between a segment's chunks
  float* sums;

  // What is fetched meanwhile: the next strip, and `side_step` bytes from `side` on for each vector.
  std::uintptr_t next_x;
  std::uintptr_t side = address_of(this);
  std::int64_t side_step = 0;

  std::int64_t vectors() const { return static_cast<std::uint64_t>(columns + kLanes - 1) / kLanes; }

  void set_side_fetch(std::span<const std::byte> bytes) {
    side = address_of(bytes.empty() ? static_cast<const void*>(this) : bytes.data());
    side_step = ceil_div(std::ssize(bytes), tiles.count * vectors());
  }
};

// The index-th tile, of kSums sums for kTokens tokens. Sum 0 is the squares, and sum k + 1 is mix k. Sums
// past the last mix repeat it.
template <int kTokens, int kSums, bool kPacked>
class SumTile {
 public:
  HWY_INLINE SumTile(const Strip& strip, std::int64_t index)
      : strip_(strip), index_(index), hf32_(strip.hf32) {
#pragma GCC unroll 25
    for (F32& sum : sums_) sum = hn::Zero(kF32);
    const std::int64_t first_mix = strip.tiles.first_sum(index) - 1;
#pragma GCC unroll 5
    for (int j = 0; j < kSums; ++j) {
      rows_[j] = kPacked
                     ? strip.phi + std::max<std::int64_t>(first_mix, 0) * strip.vectors() * kLanes
                     : strip.phi + std::clamp<std::int64_t>(first_mix + j, 0, strip.mixes - 1) * strip.pitch;
    }
  }

  // Calls step(column) for each vector that starts before `end`. Fetching takes no branch here, as a
  // mispredicted one would idle the multipliers.
  template <class Step>
  HWY_INLINE void for_each_vector(std::int64_t end, const Step& step) const {
    const std::int64_t side_step = strip_.side_step;
    std::uintptr_t side = strip_.side + index_ * strip_.vectors() * side_step;
    const auto next_token = [&](std::int64_t token) {
      return token < kTileTokens ? strip_.next_x + 2 * token * strip_.pitch : address_of(strip_.x);
    };
    if (!kPacked || HWY_LIKELY(strip_.tiles.count >= kTileTokens)) {
      const std::uintptr_t next = next_token(index_);
      for (std::int64_t column = 0; column < end; column += kLanes, side += side_step) {
        prefetch(next + 2 * column);
        prefetch(side);
        step(column);
      }
    } else {
      const std::uintptr_t next[] = {next_token(index_), next_token(index_ + strip_.tiles.count),
                                     next_token(index_ + 2 * strip_.tiles.count)};
      for (std::int64_t column = 0; column < end; column += kLanes, side += side_step) {
#pragma GCC unroll 3
        for (const std::uintptr_t token : next) prefetch(token + 2 * column);
        prefetch(side);
        prefetch(side + side_step / 2);
        step(column);
      }
    }
  }

  // Adds token(t) times phi's next vector to the sums from kFrom on.
  template <int kFrom, class Token>
  HWY_INLINE void multiply(const Token& token) {
    // Only one kind of operand can wait in registers beside the sums.
    F32 values[kTokens];
#pragma GCC unroll 5
    for (int t = 0; t < kTokens; ++t) values[t] = token(t);
#pragma GCC unroll 5
    for (int j = kFrom; j < kSums; ++j) {
      F32 phi = hn::LoadU(kF32, rows_[j] + phi_offset_ + (kPacked ? (j - kFrom) * kLanes : 0));
      // Packing rounds it, but for so few tokens that would cost more than the product.
      if (!kPacked && kTokens < kTileTokens && hf32_) phi = round_to_hf32(phi);
#pragma GCC unroll 5
      for (int t = 0; t < kTokens; ++t) sum(t, j) = hn::MulAdd(values[t], phi, sum(t, j));
    }
    phi_offset_ += kPacked ? (kSums - kFrom) * kLanes : kLanes;
  }

  HWY_INLINE F32& sum(int token, int j) { return sums_[token * kSums + j]; }

  // Earlier chunks are added last, so that no multiplication waits for them.
  HWY_INLINE void finish() {
    float* const partials = strip_.partials + strip_.tiles.first_sum(index_) * kTokens * kLanes;
    if (!strip_.opens_segment) {
#pragma GCC unroll 25
      for (int i = 0; i < kCount; ++i) sums_[i] = sums_[i] + hn::Load(kF32, partials + i * kLanes);
    }
    if (strip_.closes_segment) return add_up_lanes();
#pragma GCC unroll 25
    for (int i = 0; i < kCount; ++i) hn::Store(sums_[i], kF32, partials + i * kLanes);
  }

 private:
  static constexpr int kCount = kTokens * kSums;

  // In an order that does not depend on kTokens.
  HWY_INLINE void add_up_lanes() const {
    HWY_ALIGN float totals[kCount + kLanes];
#pragma GCC unroll 7
    for (int i = 0; i < kCount; i += kLanes) {
      const U32 reduced =
          reduce_each<kLanes>([&](int j) HWY_ATTR { return j < kCount ? bits_of(sums_[j]) : u32(0); },
                              [](U32 a, U32 b) HWY_ATTR { return bits_of(float_of(a) + float_of(b)); }, i);
      hn::Store(float_of(reduced), kF32, totals + i);
    }
    const std::int64_t pitch = strip_.mixes + 1;
    const std::int64_t first = strip_.tiles.first_sum(index_);
    for (std::int64_t j = 0; j < kSums && first + j < pitch; ++j) {
#pragma GCC unroll 5
      for (int t = 0; t < kTokens; ++t) strip_.sums[t * pitch + first + j] += totals[t * kSums + j];
    }
  }

  const Strip& strip_;
  std::int64_t index_;
  bool hf32_;
  const float* rows_[kSums];
  std::int64_t phi_offset_ = 0;
  F32 sums_[kCount];
};

}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
