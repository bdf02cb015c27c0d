#include "npuref/kernels/mx_encode.h"

#include <algorithm>
#include <type_traits>

#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/mx_encode.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/mx_element-inl.h"
#include "npuref/kernels/mx_output-inl.h"
#include "npuref/kernels/mx_scale-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// Walks blocks in memory order.
struct BlockCursor {
  BlockCursor(const MxEncoding& job, std::int64_t block)
      : job(job), outer(block / job.blocks), index(block % job.blocks) {}

  std::int64_t first_element() const { return (outer * job.length + index * job.blocksize) * job.inner; }
  std::int64_t rows() const { return std::min(job.blocksize, job.length - index * job.blocksize); }
  // Column c's scale is at 2 * c from here.
  std::uint8_t* scales() const {
    return job.scales + (outer * ((job.blocks + 1) / 2) + index / 2) * 2 * job.inner + index % 2;
  }
  bool is_unpaired() const { return index + 1 == job.blocks && index % 2 == 0; }
  void advance() {
    if (++index < job.blocks) return;
    index = 0;
    ++outer;
  }

  const MxEncoding& job;
  std::int64_t outer;
  std::int64_t index;
};

template <class Format>
class TileEncoder {
 public:
  explicit TileEncoder(const MxEncoding& job)
      : job_(job),
        x_(static_cast<const Bits*>(job.x)),
        tail_start_(std::max<std::int64_t>(job.outer * job.length * job.inner - kStep, 0)),
        elements_(job),
        writer_(job) {
    std::copy(x_ + tail_start_, x_ + job.outer * job.length * job.inner, tail_);
  }

  void encode(Range blocks, Range columns) {
    BlockCursor cursor(job_, blocks.begin);
    if (job_.inner == 1) {
      for (std::int64_t block = blocks.begin; block < blocks.end; block += kBatchBlocks) {
        encode_runs(cursor, std::min(kBatchBlocks, blocks.end - block));
      }
    } else {
      for (std::int64_t block = blocks.begin; block < blocks.end; ++block, cursor.advance()) {
        for (std::int64_t column = columns.begin; column < columns.end; column += kSlots) {
          encode_columns(cursor, column, std::min(kSlots, columns.end - column));
        }
      }
    }
    writer_.flush();
  }

 private:
  using Bits = typename Format::Bits;
  using Magnitude = std::make_signed_t<Bits>;
  using Magnitudes = hn::Vec<hn::ScalableTag<Magnitude>>;
  static constexpr hn::ScalableTag<Magnitude> kTag{};
  static constexpr std::int64_t kMagnitudeLanes = hn::MaxLanes(kTag);
  static constexpr std::int64_t kSlots = 1024;
  static constexpr std::int64_t kBatchBlocks = 64;

  // A step of elements can be read from here, even at the end of x.
  HWY_INLINE const Bits* at(std::int64_t element) const {
    return element < tail_start_ ? x_ + element : tail_ + (element - tail_start_);
  }

  // Magnitudes order as integers, with NaN on top.
  HWY_INLINE Magnitudes magnitudes(std::int64_t element) const {
    return hn::LoadU(kTag, reinterpret_cast<const Magnitude*>(at(element))) &
           hn::Set(kTag, hwy::LimitsMax<Magnitude>());
  }

  // Fills the first `count` slots from their maxima. Returns whether ElementEncoder::from_bfloat16 will do.
  bool find_scales(std::int64_t count) {
    bool plain = std::is_same_v<Format, BFloat16> && job_.rounding != Rounding::Floor;
    for (std::int64_t i = 0; i < count; i += kLanes) {
      const F32 largest = Format::load(reinterpret_cast<const Bits*>(largest_ + i));
      const I32 codes = scale_codes(job_.rule, largest);
      const hn::Rebind<std::uint8_t, hn::ScalableTag<std::int32_t>> bytes;
      const hn::Rebind<std::int16_t, hn::ScalableTag<std::int32_t>> halves;
      hn::StoreU(hn::DemoteTo(bytes, codes), bytes, codes_ + i);
      hn::StoreU(hn::DemoteTo(halves, elements_.exponent_shifts(codes)), halves, shifts_ + i);
      hn::StoreU(scale_factors(job_.rule, codes), kF32, factors_ + i);
      const auto tiny = hn::And(hn::Lt(codes, i32(ElementEncoder::kLeastPlainCode)),
                                hn::Gt(hn::BitCast(kI32, largest), i32(0)));
      plain = plain && hn::AllFalse(kI32, hn::Or(tiny, hn::Eq(codes, i32(kE8M0NaN))));
    }
    return plain;
  }

  // Lanes take their scales from consecutive slots, or all from the same one.
  template <bool kSameSlot>
  HWY_INLINE void encode_step(std::int64_t element, std::int64_t slot, bool plain, std::uint8_t* to) const {
    const Bits* const x = at(element);
    if constexpr (std::is_same_v<Format, BFloat16>) {
      if (plain) {
        const I16 shifts = kSameSlot ? hn::Set(kI16, shifts_[slot]) : hn::LoadU(kI16, shifts_ + slot);
        return store_codes(elements_.from_bfloat16(hn::LoadU(kU16, x), hn::BitCast(kU16, shifts)), to);
      }
    }
    const auto scaled = [&](std::int64_t i) HWY_ATTR {
      return Format::load(x + i) *
             (kSameSlot ? hn::Set(kF32, factors_[slot]) : hn::LoadU(kF32, factors_ + slot + i));
    };
    store_codes(elements_.from_scaled({scaled(0), scaled(kLanes)}), to);
  }

  // Blocks that are each one run of memory.
  void encode_runs(BlockCursor& cursor, std::int64_t count) {
    std::int64_t starts[kBatchBlocks + 1];
    BlockCursor scale_cursor = cursor;
    for (std::int64_t i = 0; i < count; ++i, cursor.advance()) starts[i] = cursor.first_element();
    std::fill(starts + count, starts + kBatchBlocks + 1, cursor.first_element());
    for (std::int64_t i = 0; i < count; ++i) {
      Magnitudes largest = hn::Zero(kTag);
      for (std::int64_t element = starts[i]; element < starts[i + 1]; element += kMagnitudeLanes) {
        const auto inside = hn::FirstN(kTag, std::min(kMagnitudeLanes, starts[i + 1] - element));
        largest = hn::Max(largest, hn::IfThenElseZero(inside, magnitudes(element)));
      }
      largest_[i] = hn::GetLane(hn::MaxOfLanes(kTag, largest));
    }
    std::fill_n(largest_ + count, kStep, 0);
    const bool plain = find_scales(count);
    for (std::int64_t i = 0; i < count; ++i, scale_cursor.advance()) {
      scale_cursor.scales()[0] = codes_[i];
      if (scale_cursor.is_unpaired()) scale_cursor.scales()[1] = 0;
      for (std::int64_t element = starts[i]; element < starts[i + 1]; element += kStep) {
        encode_step<true>(element, i, plain,
                          writer_.append(element, std::min(kStep, starts[i + 1] - element)));
      }
    }
  }

  // One block of each of `width` neighbouring columns.
  void encode_columns(const BlockCursor& cursor, std::int64_t column, std::int64_t width) {
    const std::int64_t first = cursor.first_element() + column;
    const std::int64_t end = first + cursor.rows() * job_.inner;
    std::fill_n(largest_, width + kStep, 0);
    for (std::int64_t row = first; row < end; row += job_.inner) {
      for (std::int64_t i = 0; i < width; i += kMagnitudeLanes) {
        hn::Store(hn::Max(hn::Load(kTag, largest_ + i), magnitudes(row + i)), kTag, largest_ + i);
      }
    }
    const bool plain = find_scales((width + kStep - 1) / kStep * kStep);
    std::uint8_t* const scales = cursor.scales() + 2 * column;
    for (std::int64_t i = 0; i < width; ++i) scales[2 * i] = codes_[i];
    for (std::int64_t i = 0; i < width && cursor.is_unpaired(); ++i) scales[2 * i + 1] = 0;
    for (std::int64_t row = first; row < end; row += job_.inner) {
      std::uint8_t* const codes = writer_.append(row, width);
      for (std::int64_t i = 0; i < width; i += kStep) encode_step<false>(row + i, i, plain, codes + i);
    }
  }

  const MxEncoding& job_;
  const Bits* x_;
  std::int64_t tail_start_;
  Bits tail_[2 * kStep] = {};
  ElementEncoder elements_;
  CodeWriter writer_;
  HWY_ALIGN Magnitude largest_[kSlots + kStep];
  HWY_ALIGN std::uint8_t codes_[kSlots];
  HWY_ALIGN std::int16_t shifts_[kSlots];
  HWY_ALIGN float factors_[kSlots];
};

void mx_encode(const MxEncoding& job, Range blocks, Range columns) {
  switch (job.x_dtype) {
    case DType::BFloat16: return TileEncoder<BFloat16>(job).encode(blocks, columns);
    case DType::Float16: return TileEncoder<Float16>(job).encode(blocks, columns);
    default: return TileEncoder<Float32>(job).encode(blocks, columns);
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
