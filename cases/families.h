#pragma once

#include <algorithm>

#include "npuref/cases/drawing.h"

// Operators of one family take operands of the same names, and so share parts of their recipes.
namespace npuref::cases {

// clang-format off
namespace dynamic_mx_quant { Recipes recipes(); }
namespace mhc_pre { Recipes recipes(); }
namespace nsa_compress { Recipes recipes(); }
// clang-format on

// The `items` of these names, and then `own`.
template <class Item>
std::vector<Item> borrowed(std::vector<Item> items, std::string Item::* name,
                           std::initializer_list<std::string_view> names, const std::vector<Item>& own = {}) {
  std::erase_if(items, [&](const Item& item) { return std::ranges::count(names, item.*name) == 0; });
  items.insert(items.end(), own.begin(), own.end());
  return items;
}

inline Shape joined(Shape first, const Shape& then) {
  first.insert(first.end(), then.begin(), then.end());
  return first;
}

// Of a tensor that is [T, ...] or [B, S, ...], with two more dims.
inline Shape token_dims(const Tensor& tensor) { return {tensor.shape().begin(), tensor.shape().end() - 2}; }

// [T] or [B, S], drawn after the other dims. T or S is at most `most`, unless a tape asks for more.
inline Shape draw_token_dims(Choices& choices, const Envelope& envelope, const Dims& dims,
                             std::int64_t surplus, std::int64_t most = kInt64Max) {
  const bool none = choices.one_in(24) && !dims.on_chip();
  const bool batched = choices.one_in(2);
  const std::uint32_t place = choices.below(2);
  const std::int64_t high = std::min({dims.left(), most, envelope.size == Size::Tiny ? 9 : kInt64Max});
  const std::int64_t tokens = draw_extent(choices, 1, high, dims.room());
  const std::int64_t batch = draw_extent(choices, 1, 2, std::min<std::int64_t>(dims.room(), 64));
  Shape shape = {surplus + (none ? 0 : tokens)};
  if (batched) shape.insert(shape.begin() + place, batch);
  return shape;
}

// An axis that is cut into blocks of 32: mostly whole blocks, or one element either side of them.
inline std::int64_t draw_block_length(Choices& choices, const Envelope& envelope, Dims& dims) {
  return dims.draw_by([&] {
    const bool few = envelope.size == Size::Tiny || choices.one_in(2);
    const std::int64_t blocks = draw_extent(choices, 1, few ? 5 : dims.left() / 32);
    const std::int64_t part = choices.between(0, 31);
    return blocks * 32 + choices.pick<std::int64_t>({0, 0, 1, -1, -part, -part});
  });
}

inline std::vector<EdgeClass> block_edges(std::int64_t (*length_of)(const Recipe&)) {
  using R = const Recipe&;
  return {{"odd block count", [=](R r) { return length_of(r) > 32 && ceil_div(length_of(r), 32) % 2 == 1; }},
          {"even block count", [=](R r) { return length_of(r) > 0 && ceil_div(length_of(r), 32) % 2 == 0; }},
          {"over 64 blocks", [=](R r) { return length_of(r) > 64 * 32; }},
          {"less than a block", [=](R r) { return length_of(r) < 32; }},
          {"partial last block", [=](R r) { return length_of(r) > 32 && length_of(r) % 32 != 0; }}};
}

// Breaks the rule `rule` by giving the input another shape than it has.
inline Breaker reshaping(std::string rule, const std::string& input) {
  return {std::move(rule), [input](Choices& choices, Call& call) {
            set_shape(call, input, other_shape(choices, call.input(input).shape()));
          }};
}

// The same by making the input bfloat16 where `model` is float16, and else float16.
inline Breaker retyping(std::string rule, const std::string& input, const std::string& model) {
  return {std::move(rule), [input, model](Choices& /*choices*/, Call& call) {
            const Shape shape = call.input(call.has_input(input) ? input : model).shape();
            set_type(call, input,
                     call.input(model).dtype() == DType::Float16 ? DType::BFloat16 : DType::Float16, shape);
          }};
}

// Gives the input its values, if the call has it.
inline void fill_input(Call& call, std::string_view input,
                       const std::function<double(std::int64_t)>& value_at) {
  if (call.has_input(input)) call.set_input(input, generate(call.input(input), value_at));
}

}  // namespace npuref::cases
