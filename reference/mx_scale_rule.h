#pragma once

#include <cmath>
#include <cstdint>

#include "npuref/core/call.h"
#include "npuref/core/float_format.h"

namespace npuref::reference {

inline Rounding rounding_of(const std::string& mode) {
  return mode == "rint" ? Rounding::NearestEven : mode == "round" ? Rounding::NearestAway : Rounding::Floor;
}

// How DynamicMxQuant turns a block's largest magnitude into its E8M0 scale code, and scales by it.
class MxScaleRule {
 public:
  // Rule A or B, from x, dst_type and scale_alg alone, as the fused quantisers have them.
  explicit MxScaleRule(const Call& call);
  // `axis` is not negative, and `inner` is the product of the dims after it.
  MxScaleRule(const Call& call, std::size_t axis, std::int64_t inner);

  std::uint8_t code(float amax) const;

  // 1 / scale. Under two of the rules a block of code 0 becomes zeros.
  double factor(std::uint8_t code) const {
    return code == 0 && (rule_ == Rule::Ocp || rule_ == Rule::Threshold) ? 0 : power_of_two(127 - code);
  }

  // x times such a factor, saturated.
  double scaled(double x, double factor) const {
    const double quotient = std::abs(x) * factor;
    return std::copysign(quotient > format_max_ ? format_max_ : quotient > underflow_ ? quotient : 0, x);
  }

  // Whether the device's kernel may give this block code 0 in place of 1.
  bool is_uncertain(float amax) const { return short_axis_quirk_ && amax >= 0x1p-125F && amax < 0x1p-124F; }

 private:
  enum class Rule { Ocp, RoundUp, Threshold, Range };  // A to D in the docs

  Rule rule_;
  double format_max_;  // of the target
  int largest_exponent_;
  double underflow_;  // the device forms the quotient in bfloat16 or float32, where this much rounds to zero
  float low_bound_ = 0;
  float inverse_range_;
  std::uint32_t threshold_ = 0;  // the fraction above which the code goes up
  const FloatFormat* narrowed_to_ = &kBFloat16;
  Rounding narrowing_ = Rounding::NearestEven;
  bool short_axis_quirk_ = false;
};

}  // namespace npuref::reference
