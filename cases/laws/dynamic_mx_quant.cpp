#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"

namespace npuref::cases::laws::dynamic_mx_quant {
namespace {

// Where the documented layout puts the scale of each element of a non-empty x.
class ScaleIndex {
 public:
  ScaleIndex(const Call& call, const Tensor& mxscale) : blocksize_(call.integer("blocksize")) {
    const std::span<const std::int64_t> shape = call.input("x").shape();
    const std::size_t axis = (call.integer("axis") + shape.size()) % shape.size();
    length_ = shape[axis];
    inner_ = element_count(shape.subspan(axis + 1));
    pairs_ = mxscale.shape()[axis];
  }

  std::int64_t operator()(std::int64_t element) const {
    const std::int64_t block = element / inner_ % length_ / blocksize_;
    return ((element / inner_ / length_ * pairs_ + block / 2) * inner_ + element % inner_) * 2 + block % 2;
  }

 private:
  std::int64_t blocksize_;
  std::int64_t length_;
  std::int64_t inner_;
  std::int64_t pairs_;
};

void axis_equals_axis_minus_rank(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const std::int64_t rank = std::ssize(trial.call.input("x").shape());
  const std::int64_t axis = trial.call.integer("axis");
  run.expect_same("counting the axis from the other end", run(trial.call),
                  run(Call(trial.call).set_attribute("axis", axis < 0 ? axis + rank : axis - rank)));
}

void dequantised_is_within_a_step(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const std::vector<double> x = to_doubles(trial.call.input("x"));
  if (x.empty()) return;
  const NamedTensors outputs = run(trial.call);
  const std::vector<double> y = to_doubles(outputs[0].tensor);
  const auto codes = outputs[1].tensor.as<std::uint8_t>();
  const ScaleIndex scale_of(trial.call, outputs[1].tensor);
  const FloatFormat& format = *float_format(outputs[0].tensor.dtype());
  const double steps = trial.call.text("round_mode") == "floor" ? 1 : 0.5;
  // Unless dst_type_max asks for more, a scale leaves no element as much as twice the largest value.
  const double reach = 2 * std::max<double>(format.max(), trial.call.real("dst_type_max"));
  for (std::int64_t i = 0; i < std::ssize(x); ++i) {
    const std::uint8_t code = codes[scale_of(i)];
    const double quotient = x[i] / decode_e8m0(code);
    const double saturated = std::clamp(quotient, -format.max(), format.max());
    const bool near =
        std::abs(quotient) < reach && std::abs(y[i] - saturated) <= steps * format.ulp(saturated);
    if (near || (y[i] == 0 && (code == kE8M0NaN || (code == 0 && std::isfinite(x[i]))))) continue;
    run.fail(fmt::format("element {} is {}, but became {} under scale code {}", i, x[i], y[i], code));
  }
}

void poisoned_block_leaves_the_others(const Trial& trial, Choices& choices) {
  const Runner run(trial, choices);
  const Tensor& x = trial.call.input("x");
  if (x.size() == 0) return;
  const std::int64_t element = choices.below(x.size());
  const NamedTensors before = run(trial.call);
  const NamedTensors after = run(Call(trial.call).set_input("x", poisoned(x, element, 1)));
  const ScaleIndex scale_of(trial.call, before[1].tensor);
  const std::int64_t block = scale_of(element);
  if (after[1].tensor.as<std::uint8_t>()[block] != kE8M0NaN)
    run.fail("a block with a NaN has a finite scale");
  run.expect_same("NaN in another block", before[0], after[0].tensor, 0,
                  [&](std::int64_t i) { return scale_of(i) == block; });
  run.expect_same("NaN in another block", before[1], after[1].tensor, 0,
                  [&](std::int64_t i) { return i == block; });
}

}  // namespace

Laws all() {
  return {{{"axis_equals_axis_minus_rank", axis_equals_axis_minus_rank},
           {"dequantised_is_within_a_step", dequantised_is_within_a_step},
           {"poisoned_block_leaves_the_others", poisoned_block_leaves_the_others}}};
}

}  // namespace npuref::cases::laws::dynamic_mx_quant
