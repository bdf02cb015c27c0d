// Exact vector conversions between float32 and the 16-bit floats. Compiled once for each target.
#if defined(NPUREF_KERNELS_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUREF_KERNELS_FLOATS_INL_H
#undef NPUREF_KERNELS_FLOATS_INL_H
#else
#define NPUREF_KERNELS_FLOATS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kF32;
constexpr hn::ScalableTag<std::int32_t> kI32;
constexpr hn::ScalableTag<std::uint32_t> kU32;
constexpr hn::ScalableTag<std::int16_t> kI16;
constexpr hn::ScalableTag<std::uint16_t> kU16;
constexpr hn::ScalableTag<std::uint8_t> kU8;
constexpr hn::Half<hn::ScalableTag<std::uint16_t>> kHalfU16;
constexpr hn::Half<hn::ScalableTag<std::uint8_t>> kHalfU8;

using F32 = hn::Vec<hn::ScalableTag<float>>;
using I32 = hn::Vec<hn::ScalableTag<std::int32_t>>;
using U32 = hn::Vec<hn::ScalableTag<std::uint32_t>>;
using I16 = hn::Vec<hn::ScalableTag<std::int16_t>>;
using U16 = hn::Vec<hn::ScalableTag<std::uint16_t>>;
using U8 = hn::Vec<hn::ScalableTag<std::uint8_t>>;
using HalfU16 = hn::Vec<hn::Half<hn::ScalableTag<std::uint16_t>>>;

constexpr std::int64_t kLanes = hn::MaxLanes(kF32);
// The elements of one vector of 16-bit floats, which is the unit of work everywhere.
constexpr std::int64_t kStep = 2 * kLanes;
static_assert(kLanes >= 4 && kStep <= 32, "a step must lie within an MX block");

// One step of elements.
struct Floats {
  // Spelt out, as an implicit constructor would not be compiled for the target.
  HWY_INLINE Floats(F32 first, F32 second) : first(first), second(second) {}

  F32 first;
  F32 second;
};

HWY_INLINE U32 bits_of(F32 values) { return hn::BitCast(kU32, values); }
HWY_INLINE F32 float_of(U32 bits) { return hn::BitCast(kF32, bits); }
HWY_INLINE U32 u32(std::uint32_t value) { return hn::Set(kU32, value); }
HWY_INLINE U16 u16(int value) { return hn::Set(kU16, static_cast<std::uint16_t>(value)); }

HWY_INLINE F32 widen_bfloat16(HalfU16 codes) {
  return float_of(hn::ShiftLeft<16>(hn::PromoteTo(kU32, codes)));
}

// Leaves the code in the upper half of each lane, and rubbish in the lower. `away` is 1 for ties away from
// zero and 0 for ties to even. Highway's own conversion truncates.
HWY_INLINE U32 round_to_bfloat16(F32 values, U32 away) {
  const U32 bits = bits_of(values);
  const U32 tie_goes_up = hn::OrAnd(away, hn::ShiftRight<16>(bits), u32(1));
  return hn::IfThenElse(hn::RebindMask(kU32, hn::IsNaN(values)), u32(0x7FC00000),
                        bits + u32(0x7FFF) + tie_goes_up);
}

#if HWY_TARGET == HWY_SSSE3  // No instruction does it, and Highway's emulation is not exact.

HWY_INLINE F32 widen_float16(HalfU16 codes) {
  const U32 wide = hn::PromoteTo(kU32, codes);
  const F32 magnitude = float_of(hn::ShiftLeft<13>(wide & u32(0x7FFF))) * hn::Set(kF32, 0x1p112F);
  const F32 special = hn::IfThenElseZero(hn::Ge(magnitude, hn::Set(kF32, 65536)), hn::Inf(kF32));
  return magnitude | special | float_of(hn::ShiftLeft<16>(wide & u32(0x8000)));
}

HWY_INLINE HalfU16 round_to_float16(F32 values) {
  const F32 magnitude = hn::Min(hn::Abs(values), hn::Set(kF32, 65536));
  // Adding 2^13 times the binade's start leaves just float16's digits, rounded, in the low bits.
  const U32 binade = bits_of(hn::Max(magnitude, hn::Set(kF32, 0x1p-14F))) & u32(0x7F800000);
  const U32 anchor = binade + u32(13 << 23);
  const U32 digits = bits_of(magnitude + float_of(anchor)) - anchor;
  const U32 code = digits + hn::ShiftRight<13>(binade - u32(113 << 23));
  const U32 sign = hn::ShiftRight<16>(bits_of(values)) & u32(0x8000);
  return hn::TruncateTo(kHalfU16,
                        hn::IfThenElse(hn::RebindMask(kU32, hn::IsNaN(values)), u32(0x7E00), code | sign));
}

#else

constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kHalfF16;

HWY_INLINE F32 widen_float16(HalfU16 codes) { return hn::PromoteTo(kF32, hn::BitCast(kHalfF16, codes)); }
HWY_INLINE HalfU16 round_to_float16(F32 values) {
  return hn::BitCast(kHalfU16, hn::DemoteTo(kHalfF16, values));
}

#endif

// Each format loads kLanes elements, in order.
struct BFloat16 {
  using Bits = std::uint16_t;
  static HWY_INLINE F32 load(const Bits* from) { return widen_bfloat16(hn::LoadU(kHalfU16, from)); }
};

struct Float16 {
  using Bits = std::uint16_t;
  static HWY_INLINE F32 load(const Bits* from) { return widen_float16(hn::LoadU(kHalfU16, from)); }
};

struct Float32 {
  using Bits = std::uint32_t;
  static HWY_INLINE F32 load(const Bits* from) { return float_of(hn::LoadU(kU32, from)); }
};

// Takes consecutive vectors of output.
struct Destination {
  std::byte* next;
  bool streams;  // past the cache, which needs `next` aligned

  template <class Vector>
  HWY_INLINE void put(Vector vector) {
    auto* const to = reinterpret_cast<std::uint8_t*>(next);
    if (streams) {
      hn::Stream(hn::BitCast(kU8, vector), kU8, to);
    } else {
      hn::StoreU(hn::BitCast(kU8, vector), kU8, to);
    }
    next += sizeof vector;
  }
};

// The next `count` floats or a whole vector of them, whichever is fewer. Other lanes are 0.
HWY_INLINE F32 load_first(const float* from, std::int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return hn::LoadU(kF32, from);
  HWY_ALIGN float padded[kLanes] = {};
  std::copy_n(from, count, padded);
  return hn::Load(kF32, padded);
}

// Reduces each of kCount vectors, vector(first) on, to kLanes / kCount neighbouring lanes of the result. That
// takes three instructions a vector, where reducing them one by one takes about ten.
template <int kCount, class Source, class Combine>
HWY_INLINE U32 reduce_each(const Source& vector, const Combine& combine, int first = 0) {
  if constexpr (kCount == 1) {
    return vector(first);
  } else {
    const U32 lower = reduce_each<kCount / 2>(vector, combine, first);
    const U32 upper = reduce_each<kCount / 2>(vector, combine, first + kCount / 2);
    return combine(hn::ConcatEven(kU32, upper, lower), hn::ConcatOdd(kU32, upper, lower));
  }
}

}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
