#include "npuref/reference/mx_scale_rule.h"

#include <cmath>

namespace npuref::reference {
namespace {

int exponent_field(float value) { return static_cast<int>(std::bit_cast<std::uint32_t>(value) >> 23); }
std::uint32_t fraction_field(float value) { return std::bit_cast<std::uint32_t>(value) & 0x7FFFFF; }

}  // namespace

MxScaleRule::MxScaleRule(const Call& call)
    : rule_(call.integer("scale_alg") == 1 ? Rule::RoundUp : Rule::Ocp),
      format_max_(float_format(static_cast<DType>(call.integer("dst_type")))->max()),
      largest_exponent_(std::ilogb(format_max_)),
      underflow_(call.input("x").dtype() == DType::BFloat16 ? 0x1p-134 : 0x1p-150),
      inverse_range_(static_cast<float>(kFloat32.round(1 / format_max_))) {}

MxScaleRule::MxScaleRule(const Call& call, std::size_t axis, std::int64_t inner) : MxScaleRule(call) {
  const float range = call.real("dst_type_max");
  if (call.integer("scale_alg") == 2)
    rule_ = range == 0 || range == 6 || range == 7 ? Rule::Threshold : Rule::Range;
  if (rule_ == Rule::Range) inverse_range_ = static_cast<float>(kFloat32.round(1.0 / range));
  low_bound_ = call.real("max_low_bound");
  threshold_ = range == 7 ? 0x600000 : 0x400000;

  // The shape selects one of several device kernels, which narrow the maximum differently.
  const Tensor& x = call.input("x");
  const bool last_axis = axis + 1 == x.shape().size();
  const bool short_axis = !last_axis && x.shape()[axis] < 32;
  if (x.dtype() == DType::Float32 && last_axis) narrowing_ = Rounding::TowardZero;
  if (x.dtype() == DType::Float16 && short_axis && inner <= 128) narrowed_to_ = &kFloat32;
  short_axis_quirk_ = rule_ == Rule::Threshold && x.dtype() == DType::BFloat16 && short_axis;
}

std::uint8_t MxScaleRule::code(float amax) const {
  if (!std::isfinite(amax)) return kE8M0NaN;
  if (amax == 0) return 0;
  if (rule_ == Rule::Ocp) return std::max(exponent_field(amax) - largest_exponent_, 0);
  if (rule_ == Rule::Threshold) {
    const auto narrowed = static_cast<float>(narrowed_to_->round(amax, narrowing_));
    const int up = fraction_field(narrowed) > threshold_ ? 1 : 0;
    return std::isinf(narrowed) ? kE8M0NaN : std::max(exponent_field(narrowed) + up - largest_exponent_, 0);
  }
  const float scale = std::max(amax, low_bound_) * inverse_range_;
  const int exponent = exponent_field(scale);
  const bool up = exponent == 0 ? rule_ == Rule::RoundUp && fraction_field(scale) > 0x400000
                                : exponent < 254 && fraction_field(scale) > 0;
  return exponent + (up ? 1 : 0);
}

}  // namespace npuref::reference
