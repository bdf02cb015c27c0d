#include "npuref/kernels/mx_encode.h"

#include <algorithm>
#include <bit>
#include <type_traits>
#include <utility>

#include "npuref/kernels/dispatch.h"
#include "npuref/kernels/mx_blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/mx_encode.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/mx_input-inl.h"
#include "npuref/kernels/mx_output-inl.h"
#include "npuref/kernels/mx_scale-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// Takes a batch that fits the first-level cache through three passes: maxima, scale codes and elements.
template <class Format>
class TileEncoder {
 public:
  explicit TileEncoder(const MxEncoding& job) : job_(job), input_(job, tail_), elements_(job), writer_(job) {}

  void encode(const Tile& tile, ReadAhead& ahead) {
    if (job_.inner > kWidestNarrow) {
      encode_wide(tile, ahead);
    } else {
      const std::int64_t small_end = end_of_small_blocks(tile.rows);
      encode_small({tile.rows.begin, small_end});
      encode_narrow({small_end, tile.rows.end});
    }
    writer_.flush();
  }

 private:
  using Bits = typename Format::Bits;
  using Input = MxInput<Format>;
  using Magnitude = typename Input::Magnitude;
  using Magnitudes = typename Input::Magnitudes;
  static constexpr auto kTag = Input::kTag;
  static constexpr std::int64_t kWidth = Input::kMagnitudeLanes;
  // A row fits a vector of magnitudes, and its scale codes a 16-byte table.
  static constexpr std::int64_t kWidestNarrow = std::min<std::int64_t>(kWidth, 16);
  static constexpr std::int64_t kBatchBytes = 16 << 10;
  static constexpr std::int64_t kSlots = CodeWriter::kCapacity;

  // Turns `count` maxima into codes, and calls body(steps) with the kind of steps that they allow.
  template <class Body>
  HWY_INLINE void with_codes(std::int64_t count, const Body& body) {
    const bool plain = find_scale_codes<Format>(job_.rule, reinterpret_cast<const Bits*>(largest_), count,
                                                ElementEncoder::kLeastPlainCode, codes_);
    if (plain && job_.rounding != Rounding::Floor) return body(PlainSteps<Format, false>{});
    // Narrowing a float32 would hide whether it underflows.
    if constexpr (sizeof(Bits) == 2) {
      if (plain) return body(PlainSteps<Format, true>{});
    }
    body(GeneralSteps<Format>{});
  }

  template <class Steps>
  HWY_INLINE void fill_slots(Steps steps, const std::uint8_t* codes, std::int64_t count,
                             typename Steps::Slot* slots) const {
    for (std::int64_t i = 0; i < count; i += kStep) {
      steps.store(steps.prepare(elements_, hn::PromoteTo(kI16, hn::LoadU(kHalfU8, codes + i))), slots + i);
    }
  }

  static HWY_INLINE void prefetch_after(const Bits* x, std::int64_t count, std::uintptr_t lead) {
    for (std::size_t offset = 0; offset < count * sizeof(Bits); offset += 64)
      prefetch(address_of(x) + lead + offset);
  }

  // From a vector of maxima for each of `count` blocks to the one maximum of each.
  void reduce_lanes(std::int64_t count) {
    const auto larger = [](U32 a, U32 b) HWY_ATTR {
      return hn::BitCast(kU32, hn::Max(hn::BitCast(kTag, a), hn::BitCast(kTag, b)));
    };
    for (std::int64_t first = 0; first < count; first += kLanes) {
      const U32 maxima = reduce_each<kLanes>(
          [&](int i) HWY_ATTR { return hn::BitCast(kU32, hn::Load(kTag, largest_ + (first + i) * kWidth)); },
          larger);
      if constexpr (sizeof(Magnitude) == 2) {
        const HalfU16 halves = hn::TruncateTo(kHalfU16, larger(maxima, hn::ShiftRight<16>(maxima)));
        hn::StoreU(halves, kHalfU16, reinterpret_cast<std::uint16_t*>(largest_ + first));
      } else {
        hn::StoreU(hn::BitCast(kTag, maxima), kTag, largest_ + first);
      }
    }
  }

  // The same where each vector holds `span / inner` rows, a power of two, and each column keeps its maximum.
  void reduce_rows(std::int64_t count, std::int64_t span) {
    // Halving all blocks at a time keeps each load well after the stores that it straddles.
    for (; span > job_.inner; span /= 2) {
      for (Magnitude* block = largest_; block < largest_ + count * kWidth; block += kWidth) {
        hn::Store(hn::Max(hn::Load(kTag, block), hn::LoadU(kTag, block + span / 2)), kTag, block);
      }
    }
    // A vector's spare lanes land on no block that is still to be moved.
    for (std::int64_t i = 1; i < count; ++i) {
      hn::StoreU(hn::Load(kTag, largest_ + i * kWidth), kTag, largest_ + i * span);
    }
  }

  // Those of `blocks` that encode_small can take come first.
  std::int64_t end_of_small_blocks(Range blocks) const {
    if (job_.inner > 1 || job_.blocksize > kSmallBlock) return blocks.begin;
    while (blocks.size() > 0 && job_.first_element(blocks.end - 1) + kSmallBlock > job_.outer * job_.length)
      --blocks.end;
    return blocks.end;
  }

  // The usual case, on the last axis. Every block is treated as kSmallBlock long, so that no inner loop has a
  // count. The next batch's maxima are found while this one is encoded, which hides the wait for its data.
  HWY_NOINLINE void encode_small(Range blocks) {
    if (blocks.size() == 0) return;
    SmallBatches batches(job_, blocks);
    const Bits* const x = static_cast<const Bits*>(job_.x);
    const auto find_maxima = [x, this](const SmallBatch& batch, std::int64_t i) NPUREF_INLINE_LAMBDA {
      hn::Store(
          Input::small_block_maxima(x + batch.first + batch.starts[i], batch.starts[i + 1] - batch.starts[i]),
          kTag, largest_ + i * kWidth);
    };
    SmallBatch next = batches.next();
    for (std::int64_t i = 0; i < next.count; ++i) find_maxima(next, i);
    while (next.count > 0) {
      const SmallBatch batch = std::exchange(next, batches.next());
      reduce_lanes(batch.count);
      with_codes(batch.count, [=, this]<class Steps>(Steps steps) NPUREF_INLINE_LAMBDA {
        HWY_ALIGN typename Steps::Slot slots[kBatchBlocks];
        fill_slots(steps, codes_, batch.count, slots);
        if constexpr (std::is_same_v<Steps, PlainSteps<Format, false>>) {
          if (batch.is_whole_pairs()) {
            const bool is_alike = next.is_whole_pairs() && next.count == batch.count;
            encode_pairs(batch, slots, is_alike ? next.first - batch.first : 0);
            for (std::int64_t i = 0; i < next.count && !is_alike; ++i) find_maxima(next, i);
            return;
          }
        }
        std::uint8_t* const to = writer_.append(batch.first, batch.starts[batch.count]);
        const ElementEncoder elements = elements_;
        const std::uintptr_t lead = job_.lead;
        for (std::int64_t i = 0; i < batch.count; ++i) {
          const std::int64_t start = batch.starts[i];
          const Bits* const from = x + batch.first + start;
          const auto scaling = steps.broadcast(slots[i]);
          prefetch_after(from, kSmallBlock, lead);
          if (HWY_LIKELY(i < next.count)) find_maxima(next, i);
          const auto step = [&](std::int64_t j)
                                NPUREF_INLINE_LAMBDA { return steps.encode(elements, from + j, scaling); };
          if constexpr (kStep == kSmallBlock) store_codes(step(0), to + start);
#pragma GCC unroll 2
          for (std::int64_t j = 0; j + kStep < kSmallBlock; j += 2 * kStep)
            store_codes(step(j), step(j + kStep), to + start + j);
        }
      });
      batches.store_scales(batch, codes_);
    }
  }

  // The same for a batch with no short block. Meanwhile finds the maxima of the blocks `ahead` elements on.
  HWY_NOINLINE void encode_pairs(const SmallBatch batch, const std::uint16_t* slots, std::int64_t ahead) {
    using Steps = PlainSteps<Format, false>;
    constexpr int kSteps = 2 * kSmallBlock / kStep;
    const Bits* x = static_cast<const Bits*>(job_.x) + batch.first;
    Destination to = writer_.destination(batch.first, batch.count * kSmallBlock);
    const ElementEncoder elements = elements_;
    const std::uintptr_t lead = job_.lead;
    // FP8 has so many binades that few pairs of blocks hold a subnormal or a zero.
    const bool is_fp8 = bit_width(job_.y_dtype) == 8;
    for (std::int64_t i = 0; i < batch.count; i += 2, x += 2 * kSmallBlock) {
      prefetch_after(x, 2 * kSmallBlock, lead);
#pragma GCC unroll 2
      for (std::int64_t block = 0; block < 2; ++block) {
        hn::Store(Input::small_block_maxima(x + ahead + block * kSmallBlock, kSmallBlock), kTag,
                  largest_ + (i + block) * kWidth);
      }
      const auto scaling = [&](int j)
                               NPUREF_INLINE_LAMBDA { return Steps::broadcast(slots[i + 2 * j / kSteps]); };
      const auto put = [&](const auto& step) NPUREF_INLINE_LAMBDA {
#pragma GCC unroll 4
        for (int j = 0; j < kSteps; j += 2) to.put(codes_of(step(j), step(j + 1)));
      };
      if (is_fp8) {
        U16 values[kSteps];
        U16 scaled[kSteps];
        U16 least = u16(0x7FFF);
#pragma GCC unroll 8
        for (int j = 0; j < kSteps; ++j) {
          values[j] = Steps::load_bfloat16(x + j * kStep);
          scaled[j] = elements.scale_as_normal(values[j], scaling(j));
          least = j == 0 ? scaled[j] : ElementEncoder::signed_min(least, scaled[j]);
        }
        if (HWY_LIKELY(elements.are_normal(least))) {
          put([&](int j) NPUREF_INLINE_LAMBDA { return elements.from_normal(scaled[j], values[j]); });
          continue;
        }
      }
      put([&](int j) NPUREF_INLINE_LAMBDA { return Steps::encode(elements, x + j * kStep, scaling(j)); });
    }
  }

  // A block of all columns is one run of memory, and a vector holds several of its rows.
  HWY_NOINLINE void encode_narrow(Range blocks) {
    if (blocks.size() == 0) return;
    const Input input = input_;
    const std::int64_t inner = job_.inner;
    const std::int64_t batch = std::clamp<std::int64_t>(kSlots / (job_.blocksize * inner), 1, kBatchBlocks);
    const std::int64_t maxima_span = inner * std::bit_floor<std::uint64_t>(kWidth / inner);
    const std::int64_t step_span = kStep / inner * inner;
    const std::int64_t part_span = CodeWriter::kCapacity / step_span * step_span;
    HWY_ALIGN std::uint16_t lane_columns[kStep];
    for (int lane = 0; lane < kStep; ++lane) lane_columns[lane] = 0x8000 | lane % static_cast<int>(inner);

    BlockCursor cursor(job_, blocks.begin);
    for (std::int64_t block = blocks.begin; block < blocks.end; block += batch) {
      const std::int64_t count = std::min(batch, blocks.end - block);
      BlockCursor scout = cursor;
      for (std::int64_t i = 0; i < count; ++i, scout.advance()) {
        std::int64_t element = scout.elements().begin;
        const std::int64_t end = scout.elements().end;
        Magnitudes largest = hn::Zero(kTag);
        for (; element + maxima_span < end; element += maxima_span)
          largest = hn::Max(largest, input.magnitudes(element));
        const Magnitudes last =
            hn::IfThenElseZero(hn::FirstN(kTag, end - element), input.magnitudes(element));
        hn::Store(hn::Max(largest, last), kTag, largest_ + i * kWidth);
      }
      inner == 1 ? reduce_lanes(count) : reduce_rows(count, maxima_span);
      with_codes(count * inner, [&](auto steps) HWY_ATTR {
        const ElementEncoder elements = elements_;
        const std::uintptr_t lead = job_.lead;
        const U8 columns = hn::BitCast(kU8, hn::Load(kU16, lane_columns));
        BlockCursor at = cursor;
        for (const std::uint8_t* codes = codes_; codes < codes_ + count * inner;
             codes += inner, at.advance()) {
          at.store_scales({0, inner}, codes);
          const auto scaling = steps.prepare(
              elements, hn::BitCast(kI16, hn::TableLookupBytesOr0(hn::LoadDup128(kU8, codes), columns)));
          const auto [begin, end] = at.elements();
          for (std::int64_t first = begin; first < end; first += part_span) {
            const std::int64_t size = std::min(part_span, end - first);
            std::uint8_t* const to = writer_.append(first, size);
            std::int64_t i = 0;
            do {
              const Bits* const x = input.at(first + i);
              prefetch_after(x, kStep, lead);
              store_codes(steps.encode(elements, x, scaling), to + i);
              i += step_span;
            } while (i < size);
          }
        }
      });
      cursor = scout;
    }
  }

  HWY_NOINLINE void encode_wide(const Tile& tile, ReadAhead& ahead) {
    Prefetcher prefetcher = ahead.start(job_.rows_of(tile.rows) * tile.columns.size() * sizeof(Bits));
    const std::int64_t width = std::min(tile.columns.size(), kSlots);
    const std::int64_t batch =
        std::max<std::int64_t>(std::min(kBatchBytes / (job_.blocksize * width * std::int64_t{sizeof(Bits)}),
                                        kSlots / (width + kStep)),
                               1);
    BlockCursor cursor(job_, tile.rows.begin);
    for (std::int64_t block = tile.rows.begin; block < tile.rows.end; block += batch) {
      const std::int64_t count = std::min(batch, tile.rows.end - block);
      for (std::int64_t column = tile.columns.begin; column < tile.columns.end; column += kSlots)
        encode_columns(cursor, count, {column, std::min(column + kSlots, tile.columns.end)}, prefetcher);
      for (std::int64_t i = 0; i < count; ++i) cursor.advance();
    }
  }

  // `count` blocks of each of some neighbouring columns, a column to a lane.
  HWY_INLINE void encode_columns(BlockCursor cursor, std::int64_t count, Range columns,
                                 Prefetcher& prefetcher) {
    const Input input = input_;
    const std::int64_t width = columns.size();
    BlockCursor scout = cursor;
    for (std::int64_t block = 0; block < count; ++block, scout.advance()) {
      const auto [begin, end] = scout.elements();
      for (std::int64_t i = 0; i < width; i += kWidth) {
        const std::int64_t column = columns.begin + i;
        hn::StoreU(input.maxima({begin + column, end}, job_.inner), kTag, largest_ + block * width + i);
      }
    }
    with_codes(count * width, [&]<class Steps>(Steps steps) HWY_ATTR {
      // Whole rows follow each other, so a step may run on into the next, with the slots starting again.
      const std::int64_t pitch = width + kStep;
      HWY_ALIGN typename Steps::Slot slots[kSlots + 2 * kStep];
      for (std::int64_t block = 0; block < count; ++block) {
        for (std::int64_t i = 0; i < pitch; i += width)
          fill_slots(steps, codes_ + block * width, std::min(width, pitch - i), slots + block * pitch + i);
      }
      for (std::int64_t block = 0; block < count; ++block, cursor.advance()) {
        cursor.store_scales(columns, codes_ + block * width);
        encode_rows(steps, {cursor.elements().begin + columns.begin, cursor.elements().end}, width,
                    slots + block * pitch, prefetcher);
      }
    });
  }

  // Rows of `width` elements, which start at every inner-th of `starts`.
  template <class Steps>
  HWY_INLINE void encode_rows(Steps steps, Range starts, std::int64_t width,
                              const typename Steps::Slot* slots, Prefetcher& ahead) {
    const Input input = input_;
    const ElementEncoder elements = elements_;
    Prefetcher prefetcher = ahead;
    const bool whole = width == job_.inner;
    const std::int64_t slot_step = width > kStep ? kStep : kStep % width;
    const std::int64_t group = !whole ? job_.inner
                               : starts.size() <= CodeWriter::kCapacity
                                   ? starts.size()
                                   : CodeWriter::kCapacity / width * width;
    for (std::int64_t first = starts.begin; first < starts.end; first += group) {
      const std::int64_t size = whole ? std::min(group, starts.end - first) : width;
      std::uint8_t* const to = writer_.append(first, size);
      std::int64_t i = 0;
      std::int64_t slot = 0;
      do {
        prefetcher.advance<kStep * sizeof(Bits)>();
        store_codes(steps.encode(elements, input.at(first + i), steps.load(slots + slot)), to + i);
        slot += slot_step - (slot + slot_step >= width ? width : 0);
        i += kStep;
      } while (i < size);
    }
    ahead = prefetcher;
  }

  const MxEncoding& job_;
  typename Input::Tail tail_;
  Input input_;
  ElementEncoder elements_;
  CodeWriter writer_;
  // Both are read in whole vectors, whose spare lanes have no effect on any output.
  HWY_ALIGN Magnitude largest_[kSlots];
  HWY_ALIGN std::uint8_t codes_[kSlots];
};

void mx_encode(const MxEncoding& job, const Tile& tile, ReadAhead& ahead) {
  switch (job.x_dtype) {
    case DType::BFloat16: return TileEncoder<BFloat16>(job).encode(tile, ahead);
    case DType::Float16: return TileEncoder<Float16>(job).encode(tile, ahead);
    default: return TileEncoder<Float32>(job).encode(tile, ahead);
  }
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

MxEncodeFunction choose_mx_encode() { return NPUREF_CHOOSE(mx_encode); }

}  // namespace npuref::kernels
#endif
