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

Bounded scaled(const MxScaleRule& rule, Bounded x, std::uint8_t code) {
  const double value = rule.scaled(x.value, code);
  if (x.error == 0) return {value, 0};
  return {value, std::max(rule.scaled(x.value + x.error, code) - value,
                          value - rule.scaled(x.value - x.error, code))};
}

}  // namespace

// z = x / sqrt(mean(x^2) + epsilon) * gamma + beta, rounded to x's dtype; then DynamicMxQuant of z.
void compute(const Call& call, Sink& sink) {
  const Tensor& x = call.input("x");
  const Values gamma = values_of(call.input("gamma"));
  const Values beta = call.has_input("beta") ? values_of(call.input("beta")) : Values();
  const std::int64_t length = gamma.size();
  const std::int64_t pairs = ceil_div(length, 2 * kBlock);
  const FloatFormat& format = *float_format(x.dtype());
  const MxScaleRule rule(call);
  const Output y{kY, static_cast<DType>(call.integer("dst_type")), rounding_of(call.text("round_mode"))};
  // Declared at once, as the judge reads the device's scales only then.
  Shape scale_shape = leading_dims(x, 1);
  scale_shape.insert(scale_shape.end(), {pairs, 2});
  sink.declare(kScale, DType::Float8E8M0, scale_shape);

  for_each_row(sink, leading_dims(x, 1), length, [&](Row& row) {
    const Exact v = row.exact(x);
    const Bounded rstd = inverse_sqrt(mean_square(v) + call.real("epsilon"));
    Values z = v.cast<Bounded>() * rstd * gamma;
    if (call.has_input("beta")) z = z + beta;
    z = z.unaryExpr([&](Bounded element) { return rounded_to(format, element); });

    ValueMatrix scales = ValueMatrix::Constant(2, pairs, decode_e8m0(0));
    for (std::int64_t b = 0; b * kBlock < length; ++b) {
      auto block = z.segment(b * kBlock, std::min(kBlock, length - b * kBlock));
      const Bounded amax = largest(block.abs());
      const bool has_choice = amax.error > 0 && amax.error < kUnspecified && x.size() > 0;
      const std::uint8_t code =
          scale_code(rule, amax, has_choice ? sink.given(kScale, row.index() * 2 * pairs + b) : std::nullopt);
      const bool is_open = amax.error == kUnspecified;
      scales(b) = {decode_e8m0(code), is_open ? kUnspecified : 0};
      block = block.unaryExpr([&](Bounded element) {
        if (code == kE8M0NaN) return unspecified(0);
        return is_open ? unspecified(rule.scaled(element.value, code)) : scaled(rule, element, code);
      });
    }
    row.put(y, z);
    if (call.flag("output_rstd")) row.put({kRstd}, Values::Constant(1, rstd));
    if (x.size() == 0) return;
    Stream stream(sink, {.position = kScale, .bit_exact = true});
    stream.put(row.index() * 2 * pairs, scales, 2);
    stream.flush();
  });
}

}  // namespace npuref::reference::rms_norm_dynamic_mx_quant
