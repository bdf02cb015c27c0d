#include "npuref/cases/causes/variants.h"
#include "npuref/core/float_format.h"

namespace npuref::cases::causes {
namespace {

std::function<void(Call&)> with_scale_rule(std::int64_t algorithm) {
  return [algorithm](Call& call) {
    call.set_attribute("scale_alg", algorithm);
    if (algorithm != 1) call.set_attribute("max_low_bound", 0);
  };
}

std::function<void(Call&)> through_bfloat16(Rounding rounding) {
  return [rounding](Call& call) {
    rewrite(call.list("x").front(),
            [&](const auto& old, std::int64_t i) { return kBFloat16.round(old[i], rounding); });
  };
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

Causes dynamic_mx_quant() {
  return {{{"the scale follows scale_alg 0 (OCP: the exponent of the maximum)", with_scale_rule(0)},
           {"the scale follows scale_alg 1 (rounded up, as in cuBLAS)", with_scale_rule(1)},
           {"the scale follows scale_alg 2 (rounded up, so that nothing saturates)", with_scale_rule(2)},
           {"max_low_bound is ignored", with_attribute("max_low_bound", 0)},
           {"dst_type_max is ignored", with_attribute("dst_type_max", 0)},
           {"elements follow round_mode rint (ties to even)", with_attribute("round_mode", "rint")},
           {"elements follow round_mode round (ties away from zero)", with_attribute("round_mode", "round")},
           {"elements follow round_mode floor", with_attribute("round_mode", "floor")},
           {"x is rounded to bfloat16 first", through_bfloat16(Rounding::NearestEven)},
           {"x is truncated to bfloat16 first", through_bfloat16(Rounding::TowardZero)},
           {"FP4 nibbles are swapped: the earlier element is in the low one", {}, other_nibble, "y"},
           {"the scales of neighbouring blocks are not interleaved", {}, not_interleaved, "mxscale"}}};
}

}  // namespace npuref::cases::causes
