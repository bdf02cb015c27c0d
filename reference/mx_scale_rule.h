#pragma once

#include <cstdint>

#include "npuref/core/call.h"
#include "npuref/core/float_format.h"

namespace npuref::reference {

// How DynamicMxQuant turns a block's largest magnitude into its E8M0 scale code.
class MxScaleRule {
 public:
  // `axis` is not negative, and `inner` is the product of the dims after it.
  MxScaleRule(const Call& call, std::size_t axis, std::int64_t inner);

  // A block that holds a NaN counts as having an infinite `amax`.
  std::uint8_t code(float amax) const;

  // Whether a block of code 0 becomes zeros instead of being scaled.
  bool flushes() const { return rule_ == Rule::Ocp || rule_ == Rule::Threshold; }

  // Whether the device's kernel may give this block code 0 in place of 1.
  bool is_uncertain(float amax) const { return short_axis_quirk_ && amax >= 0x1p-125F && amax < 0x1p-124F; }

 private:
  enum class Rule { Ocp, RoundUp, Threshold, Range };  // A to D in the docs

  Rule rule_ = Rule::Ocp;
  int largest_exponent_;  // of the target format
  float low_bound_;
  float inverse_range_;
  std::uint32_t threshold_;  // the fraction above which the code goes up
  const FloatFormat* narrowed_to_ = &kBFloat16;
  Rounding narrowing_ = Rounding::NearestEven;
  bool short_axis_quirk_ = false;
};

}  // namespace npuref::reference
