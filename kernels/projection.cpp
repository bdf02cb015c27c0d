#include "npuref/kernels/projection.h"

#include <algorithm>
#include <memory>

#include "npuref/core/memory.h"
#include "npuref/kernels/dispatch.h"
#include "npuref/kernels/read_ahead.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/projection.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/projection_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// Beyond this, a copy of phi that neither straddles cache lines nor shares cache sets pays for itself.
constexpr std::int64_t kMostTokensUnpacked = 40;

void pack(const Projection& job, std::int64_t chunk, float* packed) {
  const std::int64_t columns = job.columns_of(chunk);
  const bool hf32 = job.hf32;
  const float* const phi = job.phi + chunk * Projection::kChunk;
  const SumTiles tiles(job.mixes);
  for (std::int64_t tile = 0; tile < tiles.count; ++tile) {
    const std::int64_t end = tiles.first_sum(tile + 1) - 1;
    for (std::int64_t column = 0; column < columns; column += kLanes) {
      for (std::int64_t mix = std::max<std::int64_t>(tiles.first_sum(tile) - 1, 0); mix < end;
           ++mix, packed += kLanes) {
        const float* const from = phi + std::min(mix, job.mixes - 1) * job.columns + column;
        prefetch(address_of(from) + 4 * Projection::kChunk);
        const F32 values = load_first(from, columns - column);
        hn::Store(hf32 ? round_to_hf32(values) : values, kF32, packed);
      }
    }
  }
}

// The first tile also widens the tokens for the others, while the multipliers are busy anyway. kPlain leaves
// out gamma and HF32.
template <int kTokens, bool kPacked, class Format, bool kPlain>
HWY_NOINLINE void sum_first_tile(const Strip& strip, float* widened) {
  const std::int64_t whole = strip.columns / kLanes * kLanes;
  const std::int64_t left = strip.columns - whole;
  HWY_ALIGN std::uint16_t x_tail[kTokens * kLanes] = {};
  HWY_ALIGN float gamma_tail[kLanes] = {};
  const bool has_gamma = !kPlain && strip.gamma != nullptr;
  const bool hf32 = !kPlain && strip.hf32;
  for (int t = 0; t < kTokens && left > 0; ++t)
    std::copy_n(strip.x + t * strip.pitch + whole, left, x_tail + t * kLanes);
  if (has_gamma && left > 0) std::copy_n(strip.gamma + whole, left, gamma_tail);

  SumTile<kTokens, kTileSums, kPacked> tile(strip, 0);
  const auto step = [&](std::int64_t column, const std::uint16_t* x, std::int64_t pitch, const float* gamma)
                        NPUREF_INLINE_LAMBDA {
                          tile.template multiply<1>([&](int t) NPUREF_INLINE_LAMBDA {
                            F32 values = Format::load(x + t * pitch);
                            tile.sum(t, 0) = hn::MulAdd(values, values, tile.sum(t, 0));
                            if (has_gamma) values = values * hn::LoadU(kF32, gamma);
                            if (hf32) values = round_to_hf32(values);
                            hn::Store(values, kF32, widened + t * kWidenedPitch + column);
                            return values;
                          });
                        };
  tile.for_each_vector(whole, [&, x = strip.x, pitch = strip.pitch, gamma = strip.gamma](std::int64_t column)
                                  NPUREF_INLINE_LAMBDA {
                                    step(column, x + column, pitch, has_gamma ? gamma + column : nullptr);
                                  });
  if (left > 0) step(whole, x_tail, kLanes, gamma_tail);
  tile.finish();
}

template <int kTokens, int kSums, bool kPacked>
HWY_NOINLINE void sum_later_tile(const Strip& strip, std::int64_t index, const float* widened) {
  SumTile<kTokens, kSums, kPacked> tile(strip, index);
  tile.for_each_vector(strip.columns, [&](std::int64_t column) NPUREF_INLINE_LAMBDA {
    tile.template multiply<0>(
        [&](int t) NPUREF_INLINE_LAMBDA { return hn::Load(kF32, widened + t * kWidenedPitch + column); });
  });
  tile.finish();
}

template <int kTokens, bool kPacked>
void sum_strip(const Strip& strip, DType dtype) {
  HWY_ALIGN float widened[kTokens * kWidenedPitch];
  if (dtype == DType::Float16) {
    sum_first_tile<kTokens, kPacked, Float16, false>(strip, widened);
  } else if (strip.gamma != nullptr || strip.hf32) {
    sum_first_tile<kTokens, kPacked, BFloat16, false>(strip, widened);
  } else {
    sum_first_tile<kTokens, kPacked, BFloat16, true>(strip, widened);
  }
  for (std::int64_t index = 1; index < strip.tiles.full; ++index)
    sum_later_tile<kTokens, kTileSums, kPacked>(strip, index, widened);
  for (std::int64_t index = strip.tiles.full; index < strip.tiles.count; ++index)
    sum_later_tile<kTokens, kTileSums - 1, kPacked>(strip, index, widened);
}

template <bool kPacked>
auto strip_function(std::int64_t tokens) {
  return tokens == 1   ? sum_strip<1, kPacked>
         : tokens == 2 ? sum_strip<2, kPacked>
                       : sum_strip<kTileTokens, kPacked>;
}

void project(const Projection& job, Range tokens, std::int64_t segment, float* sums,
             const SideWork& side_work) {
  const std::int64_t begin = segment * job.segment_chunks();
  const std::int64_t end = std::min(begin + job.segment_chunks(), job.chunks());
  const bool packs =
      job.packed_phi == nullptr && ((job.hf32 && tokens.size() >= kTileTokens) || job.columns % kLanes != 0 ||
                                    tokens.size() > kMostTokensUnpacked);
  const bool is_packed = packs || job.packed_phi != nullptr;
  const SumTiles tiles(job.mixes);
  const std::int64_t partial_size = end - begin > 1 ? tiles.first_sum(tiles.count) * kLanes : 0;
  const std::int64_t packed_size = packs ? job.packed_chunk_size() : 0;
  const std::shared_ptr<void> memory = allocate_bytes(4 * (packed_size + tokens.size() * partial_size));
  auto* const scratch = static_cast<float*>(memory.get());

  Strip strip{.pitch = job.columns, .mixes = job.mixes, .tiles = tiles, .hf32 = job.hf32};
  for (std::int64_t chunk = begin; chunk < end; ++chunk) {
    const std::int64_t column = chunk * Projection::kChunk;
    if (packs) pack(job, chunk, scratch);
    strip.phi = packs       ? scratch
                : is_packed ? job.packed_phi + chunk * job.packed_chunk_size()
                            : job.phi + column;
    strip.gamma = job.gamma == nullptr ? nullptr : job.gamma + column;
    strip.columns = job.columns_of(chunk);
    strip.opens_segment = chunk == begin;
    strip.closes_segment = chunk + 1 == end;
    for (std::int64_t done = 0, count = 0; done < tokens.size(); done += count) {
      const std::int64_t left = tokens.size() - done;
      count = left >= kTileTokens ? kTileTokens : std::min<std::int64_t>(left, 2);
      strip.x = job.x + (tokens.begin + done) * job.columns + column;
      strip.partials = scratch + packed_size + done * partial_size;
      strip.sums = sums + done * (job.mixes + 1);
      const std::int64_t next = count < left ? (tokens.begin + done + count) * job.columns + column
                                : chunk + 1 < job.chunks()
                                    ? tokens.begin * job.columns + column + strip.columns
                                    : tokens.end * job.columns;
      strip.next_x = address_of(job.x) + 2 * next;
      (is_packed ? strip_function<true>(count) : strip_function<false>(count))(strip, job.dtype);
      if (side_work) strip.set_side_fetch(side_work(count * strip.columns));
    }
  }
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

ProjectionFunctions choose_projection() { return {NPUREF_CHOOSE(pack), NPUREF_CHOOSE(project)}; }

}  // namespace npuref::kernels
#endif
