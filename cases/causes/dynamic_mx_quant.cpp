#include <algorithm>
#include <cmath>

#include "npuref/cases/causes/variants.h"
#include "npuref/core/float_format.h"

namespace npuref::cases::causes::dynamic_mx_quant {
namespace {

std::function<void(Call&)> with_scale_rule(std::int64_t algorithm) {
  return [algorithm](Call& call) {
    call.set_attribute("scale_alg", algorithm);
    if (algorithm != 1) call.set_attribute("max_low_bound", 0);
  };
}

void truncate_to_bfloat16(Call& call) {
  rewrite(call.list("x").front(),
          [](const auto& old, std::int64_t i) { return kBFloat16.round(old[i], Rounding::TowardZero); });
}

// The exponent of a block's scale, from its largest magnitude and the elements' format.
using ScaleRule = double (*)(double largest, const FloatFormat& format);

// A port with a scale rule that the operator lacks.
Variant scaled_by(std::string cause, ScaleRule rule) {
  const auto adjust = [rule](const Call& call, std::size_t output, std::int64_t index, double value) {
    const Tensor& x = call.input("x");
    const std::int64_t axis = (call.integer("axis") + std::ssize(x.shape())) % std::ssize(x.shape());
    const std::int64_t length = x.shape()[axis];
    const std::int64_t inner = element_count(std::span(x.shape()).subspan(axis + 1));
    const std::int64_t size = std::min(call.integer("blocksize"), length);
    const std::int64_t pairs = ceil_div(ceil_div(length, size), 2);
    const bool is_scale = output == 1;
    const std::int64_t place = is_scale ? index / 2 : index;
    const std::int64_t outer = place / inner / (is_scale ? pairs : length);
    const std::int64_t block =
        is_scale ? place / inner % pairs * 2 + index % 2 : place / inner % length / size;
    double largest = 0;
    for (std::int64_t i = block * size; i < std::min(length, (block + 1) * size); ++i) {
      const float member = element(x, (outer * length + i) * inner + place % inner);
      if (!std::isfinite(member)) return value;
      largest = std::max<double>(largest, std::abs(member));
    }
    if (largest == 0) return value;
    const FloatFormat& format = *float_format(static_cast<DType>(call.integer("dst_type")));
    const double scale = std::exp2(std::clamp(rule(largest, format), -127.0, 127.0));
    return is_scale ? scale : std::clamp(element(x, index) / scale, -format.max(), format.max());
  };
  return {.cause = std::move(cause), .adjust = adjust};
}

std::int64_t other_nibble(const Call& call, const Shape& /*shape*/, std::int64_t index) {
  return call.integer("dst_type") >= static_cast<std::int64_t>(DType::Float4E2M1) ? index ^ 1 : index;
}

// Scales stored as [outer, block, inner], where they should be [outer, block / 2, inner, block % 2].
std::int64_t not_interleaved(const Call& call, const Shape& shape, std::int64_t index) {
  const std::int64_t rank = std::ssize(shape) - 1;
  const std::int64_t axis = (call.integer("axis") + rank) % rank;
  const std::int64_t pair = element_count(std::span(shape).subspan(axis + 1));
  const std::int64_t within = index % pair;
  return index - within + within % (pair / 2) * 2 + within / (pair / 2);
}

}  // namespace

Causes all() {
  return {{{"the scale follows scale_alg 0 (OCP: the exponent of the maximum)", with_scale_rule(0)},
           {"the scale follows scale_alg 1 (rounded up, as in cuBLAS)", with_scale_rule(1)},
           {"the scale follows scale_alg 2 (rounded up, so that nothing saturates)", with_scale_rule(2)},
           {"max_low_bound is ignored", with_attribute("max_low_bound", 0)},
           {"dst_type_max is ignored", with_attribute("dst_type_max", 0)},
           {"elements follow round_mode rint (ties to even)", with_attribute("round_mode", "rint")},
           {"elements follow round_mode round (ties away from zero)", with_attribute("round_mode", "round")},
           {"elements follow round_mode floor", with_attribute("round_mode", "floor")},
           scaled_by("the scale comes from the power of two nearest to the maximum",
                     [](double largest, const FloatFormat& f) {
                       return std::round(std::log2(largest)) - std::logb(f.max());
                     }),
           scaled_by(
               "the scale is the power of two nearest to the maximum divided by the format's largest value",
               [](double largest, const FloatFormat& f) { return std::round(std::log2(largest / f.max())); }),
           scaled_by("the scale comes from the maximum rounded up to a power of two",
                     [](double largest, const FloatFormat& f) {
                       return std::ceil(std::log2(largest)) - std::logb(f.max());
                     }),
           scaled_by("the scale comes from the maximum rounded to the elements' precision",
                     [](double largest, const FloatFormat& f) {
                       const double half_step = std::exp2(std::logb(largest) - f.mantissa_bits - 1);
                       return std::logb(largest + half_step) - std::logb(f.max());
                     }),
           {"x is truncated to bfloat16 first", truncate_to_bfloat16},
           {"FP4 nibbles are swapped: the earlier element is in the low one", {}, other_nibble, "y"},
           {"the scales of neighbouring blocks are not interleaved", {}, not_interleaved, "mxscale"}}};
}

}  // namespace npuref::cases::causes::dynamic_mx_quant
