// Rounds scaled elements to FP8 or FP4 in 16-bit integer lanes. Compiled once for each target.
#if defined(NPUREF_KERNELS_MX_ELEMENT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUREF_KERNELS_MX_ELEMENT_INL_H
#undef NPUREF_KERNELS_MX_ELEMENT_INL_H
#else
#define NPUREF_KERNELS_MX_ELEMENT_INL_H
#endif

#include <algorithm>

#include "npuref/kernels/floats-inl.h"
#include "npuref/kernels/mx_encode.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {

// Narrowing to bfloat16 changes no later rounding if the last bit records whether anything was dropped.
HWY_INLINE U16 narrow_to_odd(Floats values, U16 ignored) {
  const U16 first = hn::BitCast(kU16, values.first);
  const U16 second = hn::BitCast(kU16, values.second);
  const U16 dropped = hn::SaturatedSub(hn::ConcatEven(kU16, second, first), ignored);
  return hn::ConcatOdd(kU16, second, first) | hn::Min(dropped, u16(1));
}

// Results have the sign in bit 15 and the magnitude's code from bit 8 up, whatever the format; the low byte
// is rubbish.
class ElementEncoder {
 public:
  // From this scale code up, a subnormal bfloat16 is below half of any format's least step.
  static constexpr int kLeastPlainCode = 24;

  explicit ElementEncoder(const MxEncoding& job) : ElementEncoder(job, *float_format(job.y_dtype)) {}

  // What from_bfloat16 takes in place of scale codes.
  HWY_INLINE U16 exponent_shifts(I16 codes) const {
    return hn::ShiftLeft<7>(hn::BitCast(kU16, hn::Max(codes, hn::Set(kI16, kLeastPlainCode))) - code_bias_);
  }

  // What elements are multiplied by: 2^(127 - code), but 0 for a flushed block and NaN for code 255.
  HWY_INLINE Floats scale_factors(I16 codes) const {
    I16 bits = hn::Max(hn::ShiftLeft<7>(hn::Set(kI16, 254) - codes), hn::Set(kI16, 0x40));
    bits = hn::IfThenZeroElse(hn::Eq(codes, flushed_code_), bits);
    const U16 factors = hn::BitCast(
        kU16, hn::IfThenElse(hn::Eq(codes, hn::Set(kI16, kE8M0NaN)), hn::Set(kI16, 0x7FC0), bits));
    return {widen_bfloat16(hn::LowerHalf(kHalfU16, factors)),
            widen_bfloat16(hn::UpperHalf(kHalfU16, factors))};
  }

  // Scales by a subtraction from the exponent. Only for rounding to nearest, and for blocks that are all zero
  // or have a code from kLeastPlainCode to 254.
  HWY_INLINE U16 from_bfloat16(U16 x, U16 exponent_shift) const {
    return hn::OrAnd(to_nearest(to_fixed_point(x & u16(0x7FFF), exponent_shift)), x, u16(0x8000));
  }

  // A shorter way to the same, where every result is normal. The first step gives the magnitude with the
  // format's exponent, and with the carry of its rounding added.
  HWY_INLINE U16 scale_as_normal(U16 x, U16 exponent_shift) const {
    return hn::SaturatedSub(x & u16(0x7FFF), exponent_shift + normal_shift_);
  }
  HWY_INLINE bool are_normal(U16 scaled) const {
    return hn::AllFalse(kI16, hn::Lt(hn::BitCast(kI16, scaled), least_normal_));
  }
  HWY_INLINE U16 from_normal(U16 scaled, U16 x) const {
    const U16 rounded =
        signed_min(scaled + (hn::ShiftRightSame(x, dropped_bits_) & odd_bit_), largest_normal_);
    return hn::ShiftLeftSame(rounded, 8 - dropped_bits_) | hn::AndNot(u16(0x7FFF), x);
  }

  // The same two for `floor`, under which a negative element becomes zero only if its scaled value
  // underflows. For bfloat16 that is up to 2^(code - 261); where that is a subnormal, the shift's spare low
  // bits hold it.
  HWY_INLINE U16 floor_shifts(I16 codes) const {
    alignas(16) static constexpr std::uint8_t kSubnormals[16] = {0, 1, 2, 4, 8, 16, 32, 64};
    const U16 index = signed_min(hn::SaturatedSub(hn::BitCast(kU16, codes), u16(127)), u16(8));
    return exponent_shifts(codes) |
           hn::BitCast(kU16, hn::TableLookupBytes(hn::LoadDup128(kU8, kSubnormals), hn::BitCast(kU8, index)));
  }
  template <bool kCanUnderflow>
  HWY_INLINE U16 floor_bfloat16(U16 x, U16 floor_shift) const {
    const U16 magnitude = x & u16(0x7FFF);
    const U16 shift = floor_shift & u16(0xFF80);
    const U16 underflows = hn::OrAnd(hn::SaturatedSub(shift, underflow_shift_), floor_shift, u16(0x7F));
    const U16 kept = kCanUnderflow ? hn::SaturatedSub(magnitude, underflows) : magnitude;
    return hn::OrAnd(to_floor(to_fixed_point(magnitude, shift), kept, x), x, u16(0x8000));
  }

  // For any elements, already multiplied by scale_factors.
  HWY_INLINE U16 from_scaled(Floats scaled) const {
    const U16 x = narrow_to_odd(scaled, underflow_);
    const U16 magnitude = x & u16(0x7FFF);
    const U16 fixed = to_fixed_point(magnitude, unit_shift_);
    const U16 rounded = floor_ ? to_floor(fixed, magnitude, x) : to_nearest(fixed);
    const auto is_nan = hn::Gt(hn::BitCast(kI16, magnitude), hn::Set(kI16, 0x7F80));
    return hn::IfThenZeroElse(hn::RebindMask(kU16, is_nan), hn::OrAnd(rounded, x, u16(0x8000)));
  }

  static HWY_INLINE U16 signed_min(U16 a, U16 b) {
    return hn::BitCast(kU16, hn::Min(hn::BitCast(kI16, a), hn::BitCast(kI16, b)));
  }

 private:
  ElementEncoder(const MxEncoding& job, const FloatFormat& format)
      : floor_(job.rounding == Rounding::Floor),
        flushed_code_(hn::Set(kI16, job.rule.rounds_up ? -1 : 0)),
        code_bias_(u16(format.bias + format.mantissa_bits + 1)),
        unit_shift_(exponent_shifts(hn::Set(kI16, 127))),
        underflow_shift_(exponent_shifts(hn::Set(kI16, 134))),
        subnormal_binades_(u16((format.mantissa_bits + 1) << 7)),
        largest_(u16(static_cast<int>(format.max_code) << (7 - format.mantissa_bits)) + subnormal_binades_),
        dropped_bits_(7 - format.mantissa_bits),
        least_normal_(hn::Set(kI16, static_cast<std::int16_t>(0x80 + (1 << dropped_bits_)))),
        largest_normal_(largest_ - subnormal_binades_),
        normal_shift_(subnormal_binades_ -
                      u16((1 << dropped_bits_) / 2 - (job.rounding == Rounding::NearestAway ? 0 : 1))),
        first_normal_binade_(u16(format.mantissa_bits + 2)),
        carry_(u16(job.rounding == Rounding::NearestAway ? 0x80 : 0x7F)),
        odd_bit_(u16(job.rounding == Rounding::NearestAway ? 0 : 1)),
        // The device scales bfloat16 in bfloat16, where up to half the least subnormal becomes zero.
        underflow_(u16(job.x_dtype == DType::BFloat16 ? 0x8000 : 0)) {}

  // The saturated code with 8 fraction bits, exact from half the least subnormal up and 0 below that.
  HWY_INLINE U16 to_fixed_point(U16 magnitude, U16 exponent_shift) const {
    alignas(16) static constexpr std::uint8_t kBinadeFactors[16] = {0, 1, 2, 4, 8, 16};
    // Binade 1 starts at half the least subnormal.
    const U16 scaled = signed_min(hn::SaturatedSub(magnitude, exponent_shift), largest_);
    const U16 binade = signed_min(hn::ShiftRight<7>(scaled), first_normal_binade_);
    // A normal keeps its exponent field; a subnormal is its significand, moved up less far.
    const I16 digits = hn::Max(hn::BitCast(kI16, scaled - subnormal_binades_),
                               hn::BitCast(kI16, hn::OrAnd(u16(0x80), scaled, u16(0x7F))));
    const U8 factor = hn::TableLookupBytes(hn::LoadDup128(kU8, kBinadeFactors), hn::BitCast(kU8, binade));
    return hn::BitCast(kU16, digits) * hn::BitCast(kU16, factor);
  }

  HWY_INLINE U16 to_nearest(U16 fixed) const {
    return fixed + carry_ + (hn::ShiftRight<8>(fixed) & odd_bit_);
  }

  // `magnitude` tells whether an element that is too small for `fixed` is zero.
  static HWY_INLINE U16 to_floor(U16 fixed, U16 magnitude, U16 sign) {
    const U16 negative = hn::BitCast(kU16, hn::ShiftRight<15>(hn::BitCast(kI16, sign)));
    return hn::Max(fixed, hn::Min(magnitude, u16(1))) + (negative & u16(0xFF));
  }

  bool floor_;
  I16 flushed_code_;
  U16 code_bias_;
  U16 unit_shift_;
  U16 underflow_shift_;
  U16 subnormal_binades_;
  U16 largest_;
  int dropped_bits_;
  I16 least_normal_;
  U16 largest_normal_;
  U16 normal_shift_;
  U16 first_normal_binade_;
  U16 carry_;
  U16 odd_bit_;
  U16 underflow_;
};

}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
