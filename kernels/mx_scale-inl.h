// From blocks' largest magnitudes to their scales. Compiled once for each target.
#if defined(NPUREF_KERNELS_MX_SCALE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUREF_KERNELS_MX_SCALE_INL_H
#undef NPUREF_KERNELS_MX_SCALE_INL_H
#else
#define NPUREF_KERNELS_MX_SCALE_INL_H
#endif

#include <algorithm>

#include "npuref/kernels/floats-inl.h"
#include "npuref/kernels/mx_encode.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {

HWY_INLINE I32 i32(std::int32_t value) { return hn::Set(kI32, value); }
HWY_INLINE I32 exponent_field(U32 magnitude) { return hn::BitCast(kI32, hn::ShiftRight<23>(magnitude)); }

HWY_INLINE I32 scale_codes(const MxScaleRule& rule, F32 largest) {
  U32 bits = bits_of(largest);
  const auto not_finite = hn::Eq(exponent_field(bits), i32(255));
  I32 codes;
  if (rule.rounds_up) {
    const U32 scale =
        bits_of(hn::Max(largest, hn::Set(kF32, rule.low_bound)) * hn::Set(kF32, rule.reciprocal));
    codes = hn::Max(exponent_field(scale), hn::Min(exponent_field(scale + u32(0x7FFFFF)), i32(254)));
    codes = hn::IfThenElseZero(hn::Gt(hn::BitCast(kI32, scale), i32(rule.largest_zero)), codes);
    codes = hn::IfThenZeroElse(hn::Eq(hn::BitCast(kI32, bits), i32(0)), codes);
  } else {
    if (rule.narrowing == Rounding::NearestEven) bits = round_to_bfloat16(largest, u32(0));
    bits = bits & u32(rule.kept_bits);
    codes = hn::Max(exponent_field(bits + u32(rule.carry)) - i32(rule.emax), i32(0));
    codes = hn::IfThenElse(hn::Eq(exponent_field(bits), i32(255)), i32(kE8M0NaN), codes);
  }
  return hn::IfThenElse(not_finite, i32(kE8M0NaN), codes);
}

// Writes the scale codes for `count` maxima, rounded up to a whole vector. Returns whether every block is all
// zero or has a code from `least_plain_code` to 254.
template <class Format>
bool find_scale_codes(MxScaleRule rule, const typename Format::Bits* largest, std::int64_t count,
                      int least_plain_code, std::uint8_t* codes) {
  const hn::Rebind<std::uint8_t, hn::ScalableTag<std::int32_t>> bytes;
  auto unusual = hn::FirstN(kI32, 0);
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const F32 maxima =
        hn::IfThenElseZero(hn::FirstN(kF32, std::min(count - i, kLanes)), Format::load(largest + i));
    const I32 found = scale_codes(rule, maxima);
    hn::StoreU(hn::DemoteTo(bytes, found), bytes, codes + i);
    const auto tiny =
        hn::And(hn::Lt(found, i32(least_plain_code)), hn::Gt(hn::BitCast(kI32, maxima), i32(0)));
    unusual = hn::Or(unusual, hn::Or(tiny, hn::Eq(found, i32(kE8M0NaN))));
  }
  return hn::AllFalse(kI32, unusual);
}

}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
