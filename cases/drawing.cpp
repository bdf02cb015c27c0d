#include "npuref/cases/drawing.h"

#include <algorithm>
#include <bit>

namespace npuref::cases {
namespace {

std::int64_t element_budget(Size size) {
  switch (size) {
    case Size::Tiny: return 1500;
    case Size::Medium: return 1 << 18;
    case Size::Large: return 1 << 25;
    default: return 1LL << 52;
  }
}

std::int64_t sample_extent(Choices& choices, std::int64_t low, std::int64_t high) {
  const std::uint32_t kind = choices.below(8);
  const std::int64_t span = std::max(high, low) - low;
  const auto up_to = [&](std::int64_t most) { return low + choices.between(0, std::min(span, most)); };
  if (kind < 2) return up_to(3);
  if (kind < 5) return up_to(kind == 2 ? 40 : 1 << 30);
  const std::uint32_t choice = choices.below(3 * std::bit_width(static_cast<std::uint64_t>(low + span) | 1));
  if (kind == 7) return low + span;
  return std::clamp<std::int64_t>((1LL << choice / 3) + choice % 3 - 1, low, low + span);
}

}  // namespace

std::int64_t draw_extent(Choices& choices, std::int64_t low, std::int64_t high, std::int64_t limit) {
  return choices.number(low, std::max(high, limit), [&] { return sample_extent(choices, low, high); });
}

Dims::Dims(Choices& choices, const Envelope& envelope)
    : choices_(choices),
      envelope_(envelope),
      left_(element_budget(envelope.size)),
      room_(envelope.steered ? 1LL << 44 : 1) {
  // A chip's smallest dims are already multiples of 16 or more.
  if (on_chip() && envelope.size == Size::Tiny) left_ *= 4;
}

std::int64_t Dims::draw(std::int64_t low, std::int64_t tiny_high, std::int64_t chip_high, std::int64_t step) {
  std::int64_t high = envelope_.size == Size::Tiny ? std::min(left_, tiny_high) : left_;
  if (on_chip()) {
    high = std::min(high, chip_high);
  } else {
    step = 1;
    // Somewhat past the chip's limit is enough, and leaves elements for the other dims.
    if (envelope_.size != Size::Unrealizable) high = std::min(high / 2, chip_high) * 2 + high % 2;
  }
  const std::int64_t limit = on_chip() ? std::min(room(), chip_high) : room();
  return spend(step * draw_extent(choices_, ceil_div(low, step), high / step, limit / step));
}

std::int64_t Dims::draw_by(const std::function<std::int64_t()>& sample, std::int64_t low) {
  return spend(choices_.number(low, room(), sample));
}

std::int64_t Dims::draw_or_zero(std::int64_t tiny_high, std::int64_t chip_high, std::int64_t step) {
  const bool zero = choices_.one_in(24) && !on_chip();
  const std::int64_t extent = draw(1, tiny_high, chip_high, step);
  return zero ? 0 : extent;
}

std::int64_t Dims::draw_surplus_rows(std::int64_t most) {
  const auto sample = [&]() -> std::int64_t {
    if (envelope_.size != Size::Medium || !choices_.one_in(24)) return 0;
    return std::min<std::int64_t>(choices_.pick({1 << 12, 1 << 16}), most);
  };
  return draw_by(sample, 0);
}

std::int64_t Dims::spend(std::int64_t extent) {
  left_ = std::max<std::int64_t>(left_ / std::max<std::int64_t>(extent, 1), 1);
  room_ = std::max<std::int64_t>(room_ / std::max<std::int64_t>(extent, 1), 1);
  return extent;
}

void set_type(Call& call, std::string_view input, DType dtype, Shape shape) {
  call.set_input(input, Tensor::placeholder(dtype, std::move(shape)));
}

void set_shape(Call& call, std::string_view input, Shape shape) {
  set_type(call, input, call.input(input).dtype(), std::move(shape));
}

std::int64_t not_positive(Choices& choices) {
  return choices.pick<std::int64_t>({0, -1, -5, -16, -32, 32 - kWrap32, kInt64Min});
}

std::int64_t outside(Choices& choices, std::int64_t low, std::int64_t high) {
  if (high == kInt64Max) return low == 1 ? not_positive(choices) : choices.pick({low - 1, kInt64Min});
  if (low == kInt64Min) return choices.pick({high + 1, kInt64Max});
  const std::int64_t value =
      choices.pick<std::int64_t>({high + 1, low - 1, high + 6, 99, high + kWrap32, kInt64Max, kInt64Min});
  return value >= low && value <= high ? high + 1 : value;
}

Shape with_other_rank(Choices& choices, Shape shape, std::size_t lowest_valid, std::size_t highest_valid) {
  const std::size_t choice = choices.below(lowest_valid + 2);
  shape.resize(choice < lowest_valid ? lowest_valid - 1 - choice : highest_valid + 1 + choice - lowest_valid,
               1);
  // Dropping a zero dim can leave others whose product overflows.
  if (!checked_product(shape)) std::fill(shape.begin(), shape.end(), 1);
  return shape;
}

Shape with_other_dim(Choices& choices, Shape shape, std::size_t axis) {
  const std::int64_t right = shape[axis];
  const std::int64_t more = right < kInt64Max ? right + 1 : 2;
  shape[axis] = choices.pick<std::int64_t>({more, right - 1, 1, 0, right / 2, 16});
  if (shape[axis] == right || shape[axis] < 0) shape[axis] = more;
  if (!checked_product(shape)) shape[axis == 0 ? 1 : 0] = 0;
  return shape;
}

Shape other_shape(Choices& choices, const Shape& shape, std::size_t first_fixed_axis) {
  const std::size_t axis = choices.between(first_fixed_axis, std::ssize(shape));
  if (axis < shape.size()) return with_other_dim(choices, shape, axis);
  return with_other_rank(choices, shape, shape.size(), shape.size());
}

}  // namespace npuref::cases
