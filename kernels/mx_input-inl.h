// Reads x a step at a time, to find maxima or to encode it. Compiled once for each target.
#if defined(NPUREF_KERNELS_MX_INPUT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUREF_KERNELS_MX_INPUT_INL_H
#undef NPUREF_KERNELS_MX_INPUT_INL_H
#else
#define NPUREF_KERNELS_MX_INPUT_INL_H
#endif

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "npuref/kernels/mx_blocks.h"
#include "npuref/kernels/mx_element-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {

// Small enough to copy into registers, where byte stores cannot alias it.
template <class Format>
class MxInput {
 public:
  using Bits = typename Format::Bits;
  // Magnitudes order as integers, with NaN on top.
  using Magnitude = std::make_signed_t<Bits>;
  using Magnitudes = hn::Vec<hn::ScalableTag<Magnitude>>;
  static constexpr hn::ScalableTag<Magnitude> kTag{};
  static constexpr std::int64_t kMagnitudeLanes = hn::MaxLanes(kTag);

  // Room for a padded copy of x's last step, so that a step can be read from any element.
  struct Tail {
    Bits elements[2 * kStep] = {};
  };

  MxInput(const MxEncoding& job, Tail& tail)
      : x_(static_cast<const Bits*>(job.x)),
        tail_(tail.elements),
        tail_start_(std::max<std::int64_t>(job.outer * job.length * job.inner - kStep, 0)) {
    std::copy(x_ + tail_start_, x_ + job.outer * job.length * job.inner, tail.elements);
  }

  HWY_INLINE const Bits* at(std::int64_t element) const {
    return HWY_LIKELY(element < tail_start_) ? x_ + element : tail_ + (element - tail_start_);
  }

  HWY_INLINE Magnitudes magnitudes(std::int64_t element) const {
    return load(at(element)) & hn::Set(kTag, hwy::LimitsMax<Magnitude>());
  }

  // The largest in each lane of the vectors that start at every stride-th of `starts`.
  HWY_INLINE Magnitudes maxima(Range starts, std::int64_t stride) const {
    const Magnitudes mask = hn::Set(kTag, hwy::LimitsMax<Magnitude>());
    Magnitudes even = hn::Zero(kTag);
    Magnitudes odd = hn::Zero(kTag);
    std::int64_t element = starts.begin;
    for (const std::int64_t end = std::min(starts.end, tail_start_); element + stride < end;
         element += 2 * stride) {
      even = hn::Max(even, load(x_ + element) & mask);
      odd = hn::Max(odd, load(x_ + element + stride) & mask);
    }
    for (; element < starts.end; element += stride) even = hn::Max(even, magnitudes(element));
    return hn::Max(even, odd);
  }

  // The largest in each lane of `count` elements, at most kSmallBlock. That many must be readable.
  static HWY_INLINE Magnitudes small_block_maxima(const Bits* x, std::int64_t count) {
    static constexpr auto kMasks = [] {
      std::array<Bits, 2 * kSmallBlock> masks{};
      std::fill_n(masks.begin(), kSmallBlock, std::numeric_limits<Magnitude>::max());
      return masks;
    }();
    const Bits* const mask = kMasks.data() + kSmallBlock - count;
    Magnitudes largest = load(x) & load(mask);
#pragma GCC unroll 8
    for (std::int64_t i = kMagnitudeLanes; i < kSmallBlock; i += kMagnitudeLanes) {
      largest = hn::Max(largest, load(x + i) & load(mask + i));
    }
    return largest;
  }

 private:
  static HWY_INLINE Magnitudes load(const Bits* from) {
    return hn::LoadU(kTag, reinterpret_cast<const Magnitude*>(from));
  }

  const Bits* x_;
  const Bits* tail_;
  std::int64_t tail_start_;
};

// The two ways to encode a step. Each turns scale codes into a Scaling, which can be kept as a Slot a lane.
template <class Format, bool kFloor>
struct PlainSteps {
  using Scaling = U16;
  using Slot = std::uint16_t;
  static constexpr bool kIsBFloat16 = std::is_same_v<Format, BFloat16>;

  static HWY_INLINE Scaling prepare(const ElementEncoder& elements, I16 codes) {
    return kFloor ? elements.floor_shifts(codes) : elements.exponent_shifts(codes);
  }
  static HWY_INLINE void store(Scaling scaling, Slot* to) { hn::StoreU(scaling, kU16, to); }
  static HWY_INLINE Scaling load(const Slot* from) { return hn::LoadU(kU16, from); }
  static HWY_INLINE Scaling broadcast(Slot slot) { return hn::Set(kU16, slot); }
  static HWY_INLINE U16 encode(const ElementEncoder& elements, const typename Format::Bits* x,
                               Scaling scaling) {
    const U16 narrowed = load_bfloat16(x);
    return kFloor ? elements.floor_bfloat16<kIsBFloat16>(narrowed, scaling)
                  : elements.from_bfloat16(narrowed, scaling);
  }

  static HWY_INLINE U16 load_bfloat16(const typename Format::Bits* x) {
    if constexpr (kIsBFloat16) {
      return hn::LoadU(kU16, x);
    } else {
      return narrow_to_odd({Format::load(x), Format::load(x + kLanes)}, hn::Zero(kU16));
    }
  }
};

template <class Format>
struct GeneralSteps {
  using Scaling = Floats;
  using Slot = float;

  static HWY_INLINE Scaling prepare(const ElementEncoder& elements, I16 codes) {
    return elements.scale_factors(codes);
  }
  static HWY_INLINE void store(Scaling scaling, Slot* to) {
    hn::StoreU(scaling.first, kF32, to);
    hn::StoreU(scaling.second, kF32, to + kLanes);
  }
  static HWY_INLINE Scaling load(const Slot* from) {
    return {hn::LoadU(kF32, from), hn::LoadU(kF32, from + kLanes)};
  }
  static HWY_INLINE Scaling broadcast(Slot slot) { return {hn::Set(kF32, slot), hn::Set(kF32, slot)}; }
  static HWY_INLINE U16 encode(const ElementEncoder& elements, const typename Format::Bits* x,
                               Scaling scaling) {
    return elements.from_scaled({Format::load(x) * scaling.first, Format::load(x + kLanes) * scaling.second});
  }
};

}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
