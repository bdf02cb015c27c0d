// How the weighted row sum loads and stores one step of each dtype. The order of a step's elements within
// Floats is each format's own affair. Compiled once for each target.
#if defined(NPUREF_KERNELS_ROW_FORMATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUREF_KERNELS_ROW_FORMATS_INL_H
#undef NPUREF_KERNELS_ROW_FORMATS_INL_H
#else
#define NPUREF_KERNELS_ROW_FORMATS_INL_H
#endif

#include <array>
#include <bit>
#include <cstddef>

#include "npuref/core/float_format.h"
#include "npuref/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {

// What each E8M0 code stands for.
inline constexpr std::array<float, 256> kScaleValues = [] {
  std::array<float, 256> values{};
  for (int code = 0; code < 256; ++code) values[code] = static_cast<float>(decode_e8m0(code));
  return values;
}();

template <class D>
HWY_INLINE hn::Vec<D> load_bytes(D tag, const std::byte* from) {
  return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<D>*>(from));
}

HWY_INLINE Floats times(Floats values, Floats factors) {
  return {values.first * factors.first, values.second * factors.second};
}
HWY_INLINE Floats times(Floats values, F32 factor) { return times(values, {factor, factor}); }

// For formats of 16 bits or more, whose lanes can have different weights: which element each lane holds.
struct InOrder {
  static constexpr int element(int half, int lane) { return half * kLanes + lane; }
};

struct Float32Rows : InOrder {
  static constexpr int kBits = 32;
  static constexpr int kOutputBytes = 4;

  template <class Weight>
  static HWY_INLINE Floats load(const std::byte* from, Weight weight) {
    return times({load_bytes(kF32, from), load_bytes(kF32, from + 4 * kLanes)}, weight);
  }
  static HWY_INLINE void store(Floats sums, U32 /*away*/, Destination& to) {
    to.put(sums.first);
    to.put(sums.second);
  }
};

// Even elements, then odd ones: a pair of bfloat16 is one 32-bit lane, so nothing moves between lanes.
struct BFloat16Rows {
  static constexpr int kBits = 16;
  static constexpr int kOutputBytes = 2;

  static constexpr int element(int half, int lane) { return 2 * lane + half; }

  static HWY_INLINE Floats split(U16 codes) {
    const U32 pairs = hn::BitCast(kU32, codes);
    return {float_of(hn::ShiftLeft<16>(pairs)), float_of(pairs & u32(0xFFFF0000))};
  }
  template <class Weight>
  static HWY_INLINE Floats load(const std::byte* from, Weight weight) {
    return times(split(load_bytes(kU16, from)), weight);
  }
  static HWY_INLINE void store(Floats sums, U32 away, Destination& to) {
    to.put(hn::OrAnd(hn::ShiftRight<16>(round_to_bfloat16(sums.first, away)),
                     round_to_bfloat16(sums.second, away), u32(0xFFFF0000)));
  }
};

struct Float16Rows : InOrder {
  static constexpr int kBits = 16;
  static constexpr int kOutputBytes = 2;

  template <class Weight>
  static HWY_INLINE Floats load(const std::byte* from, Weight weight) {
    return times(
        {widen_float16(load_bytes(kHalfU16, from)), widen_float16(load_bytes(kHalfU16, from + kStep))},
        weight);
  }
  static HWY_INLINE void store(Floats sums, U32 away, Destination& to) {
    // Setting float32's last bit moves a tie outwards, and no other value across one.
    const auto round = [&](F32 sum) HWY_ATTR {
      return round_to_float16(sum | hn::IfThenElseZero(hn::IsFinite(sum), float_of(away)));
    };
    to.put(hn::Combine(kU16, round(sums.second), round(sums.first)));
  }
};

// Both FP8 formats are read as float16.
struct Float8Rows {
  static constexpr int kBits = 8;
  static constexpr int kOutputBytes = 2;

  static HWY_INLINE Floats widen(U16 halves) {
    return {widen_float16(hn::LowerHalf(kHalfU16, halves)), widen_float16(hn::UpperHalf(kHalfU16, halves))};
  }
  static HWY_INLINE void store(Floats sums, U32 away, Destination& to) {
    to.put(hn::ConcatOdd(kU16, hn::BitCast(kU16, round_to_bfloat16(sums.second, away)),
                         hn::BitCast(kU16, round_to_bfloat16(sums.first, away))));
  }
};

struct E5M2Rows : Float8Rows {
  static HWY_INLINE Floats load(const std::byte* from, F32 scale) {
    return times(widen(hn::ShiftLeft<8>(hn::PromoteTo(kU16, load_bytes(kHalfU8, from)))), scale);
  }
};

struct E4M3Rows : Float8Rows {
  static HWY_INLINE Floats load(const std::byte* from, F32 scale) {
    return times(load_shrunk(from, hn::Set(kF32, 0x1p8F)), scale);
  }
  // The elements are read as 2^-8 of themselves.
  static HWY_INLINE Floats load_shrunk(const std::byte* from, F32 scale) {
    const hn::Rebind<std::int8_t, hn::ScalableTag<std::int16_t>> bytes;
    // Sign extension leaves the sign in bit 14 too. Adding 0x80 flips that bit for the NaN code alone, so the
    // difference both clears it and makes that code a float16 NaN.
    const U16 shifted = hn::ShiftLeft<7>(hn::BitCast(kU16, hn::PromoteTo(kI16, load_bytes(bytes, from))));
    const U16 halves = shifted ^ ((shifted + u16(0x80)) & u16(0x4000));
    return times(widen(halves), scale);
  }
};

struct E2M1Rows : BFloat16Rows {
  static constexpr int kBits = 4;

  static HWY_INLINE Floats load(const std::byte* from, F32 scale) {
    const hn::Rebind<std::uint8_t, hn::ScalableTag<std::uint32_t>> bytes;
    const U32 pairs = hn::PromoteTo(kU32, load_bytes(bytes, from));
    if constexpr (kLanes == 16) {
      // All sixteen products fit one vector. The lookup heeds only the low four bits of an index.
      const F32 products = hn::LoadU(kF32, kValues.data()) * scale;
      const auto look_up = [&](U32 codes) HWY_ATTR {
        return hn::TableLookupLanes(products, hn::IndicesFromVec(kF32, codes & u32(15)));
      };
      return {look_up(pairs), look_up(hn::ShiftRight<4>(pairs))};
    } else {
      // Looks up the two bytes of each value's bfloat16 code.
      const U32 codes = (pairs | hn::ShiftLeft<12>(pairs)) & u32(0x000F000F);
      const U16 upper_bytes = hn::BitCast(
          kU16, hn::TableLookupBytes(hn::LoadDup128(kU8, kBFloat16Bytes<8>.data()), hn::BitCast(kU8, codes)));
      const U16 lower_bytes = hn::BitCast(
          kU16, hn::TableLookupBytes(hn::LoadDup128(kU8, kBFloat16Bytes<0>.data()), hn::BitCast(kU8, codes)));
      return times(split(hn::ShiftLeft<8>(upper_bytes) | lower_bytes), scale);
    }
  }

 private:
  static constexpr std::array<float, 16> kValues = {0,     0.5F,  1,  1.5F,  2,  3,  4,  6,
                                                    -0.0F, -0.5F, -1, -1.5F, -2, -3, -4, -6};
  template <int kShift>
  alignas(16) static constexpr std::array<std::uint8_t, 16> kBFloat16Bytes = [] {
    std::array<std::uint8_t, 16> table{};
    for (std::size_t code = 0; code < 16; ++code) table[code] = kBFloat16.encode(kValues[code]) >> kShift;
    return table;
  }();
};

}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
