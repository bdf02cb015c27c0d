#include <cmath>

#include "npuref/reference/formula.h"
#include "npuref/reference/mx_scale_rule.h"

namespace npuref::reference::rms_norm_dynamic_mx_quant {
namespace {

enum Position { kY, kScale, kRstd };

constexpr std::int64_t kBlock = 32;

// A block's maximum may lie so near a step of the rule that two codes are right. The device's choice between
// them is then followed, so that its elements are judged under the scale that it stored.
std::uint8_t scale_code(const MxScaleRule& rule, Bounded amax, std::optional<double> given) {
  const auto code = [&](double largest) { return rule.code(static_cast<float>(std::max(largest, 0.0))); };
  const std::uint8_t chosen = encode_e8m0(given.value_or(NAN));
  const bool is_right =
      given && code(amax.value - amax.error) <= chosen && chosen <= code(amax.value + amax.error);
  return is_right ? chosen : code(amax.value);
}

Bounded scaled(const MxScaleRule& rule, Bounded x, double factor) {
  const double value = rule.scaled(x.value, factor);
  return {value, std::max(rule.scaled(x.value + x.error, factor) - value,
                          value - rule.scaled(x.value - x.error, factor))};
}

}  // namespace

// z = x / sqrt(mean(x^2) + epsilon) * gamma + beta, rounded to x's dtype; then DynamicMxQuant of z.
void compute(const Call& call, Sink& sink) {
  const Tensor& x = call.input("x");
  const Values gamma = values_of(call.input("gamma"));
  const Values beta = call.has_input("beta") ? values_of(call.input("beta")) : Values();
  const std::int64_t length = gamma.size();
  const std::int64_t pairs = ceil_div(length, 2 * kBlock);
  const FloatFormat format = *float_format(x.dtype());
  const MxScaleRule rule(call);
  const Output y{kY, static_cast<DType>(call.integer("dst_type")), rounding_of(call.text("round_mode"))};
  const Output scale{.position = kScale, .dtype = DType::Float8E8M0, .bit_exact = true};

  for_each_row(sink, leading_dims(x, 1), length, [&](Row& row) {
    const Exact v = row.exact(x);
    const Bounded rstd = inverse_sqrt(mean_square(v) + call.real("epsilon"));
    Values z = v.cast<Bounded>();
    elementwise(z, std::multiplies<>(), Values(Values::Constant(length, rstd)));
    elementwise(z, std::multiplies<>(), gamma);
    if (call.has_input("beta")) elementwise(z, std::plus<>(), beta);
    elementwise(z, [=](Bounded element) { return rounded_to(format, element); });

    row.declare(scale, std::array<std::int64_t, 2>{pairs, 2});
    ValueMatrix scales = ValueMatrix::Constant(2, pairs, decode_e8m0(0));
    for (std::int64_t b = 0; b * kBlock < length; ++b) {
      auto block = z.segment(b * kBlock, std::min(kBlock, length - b * kBlock));
      const Bounded amax = largest(block.abs());
      const bool has_choice = amax.error > 0 && amax.error < kUnspecified && x.size() > 0;
      const std::uint8_t code =
          scale_code(rule, amax, has_choice ? sink.given(kScale, row.index() * 2 * pairs + b) : std::nullopt);
      const bool is_open = amax.error == kUnspecified;
      scales(b) = {decode_e8m0(code), is_open ? kUnspecified : 0};
      elementwise(block, [rule, factor = rule.factor(code)](Bounded element) {
        return scaled(rule, element, factor);
      });
      if (is_open) block = block.unaryExpr(&unspecified);
      if (code == kE8M0NaN) block = unspecified(0);
    }
    row.put(y, z);
    row.put(scale, scales);
    if (call.flag("output_rstd")) row.put({kRstd}, Values::Constant(1, rstd));
  });
}

}  // namespace npuref::reference::rms_norm_dynamic_mx_quant
