#include "npuref/cases/hiding.h"

#include <algorithm>

namespace npuref::cases {
namespace {

enum Kind { kDims, kRank, kValues };

constexpr std::uint32_t kEveryDim = ~std::uint32_t{0};
constexpr std::size_t kMostOperandsInTurn = 24;

bool can_hide(const Hideable& operand, Kind kind) {
  if (kind == kValues || operand.constant) return kind == kValues && operand.constant;
  return kind == kRank ? operand.dynamic_rank : operand.dynamic_shape && !operand.dims.empty();
}

void cover(const Hideable& operand, Kind kind, std::uint32_t dims) {
  operand.veil->rank |= kind == kRank;
  operand.veil->values |= kind == kValues;
  if (kind == kDims) operand.veil->dims |= dims & ((std::uint32_t{1} << operand.dims.size()) - 1);
}

}  // namespace

void hide_some(Choices& choices, std::vector<Hideable> operands) {
  const bool has_constant = std::ranges::any_of(operands, &Hideable::constant);
  const Kind kind = has_constant && choices.one_in(3) ? kValues : choices.one_in(3) ? kRank : kDims;
  std::erase_if(operands, [&](const Hideable& operand) { return !can_hide(operand, kind); });
  if (operands.empty()) return;
  const Hideable& chosen = operands[choices.below(operands.size())];
  const std::size_t dim = chosen.dims.empty() ? 0 : choices.below(chosen.dims.size());
  cover(chosen, kind, choices.one_in(4) ? kEveryDim : std::uint32_t{1} << dim);
  // What is computed may have an unknown shape too.
  if (kind == kValues && chosen.dynamic_shape && choices.one_in(4))
    cover(chosen, chosen.dynamic_rank && choices.one_in(2) ? kRank : kDims, kEveryDim);
  if (!choices.one_in(3)) return;
  // A batch size that is unknown in one input is unknown in all that have it.
  const std::int64_t size = chosen.dims.empty() ? 0 : chosen.dims[dim];
  for (const Hideable& operand : operands) {
    for (std::size_t i = 0; i <= operand.dims.size(); ++i)
      cover(operand, kind, i < operand.dims.size() && operand.dims[i] == size ? 1U << i : 0);
  }
}

void hide_in_turn(std::span<const Hideable> operands, const std::function<void()>& visit) {
  const auto visit_hiding = [&](std::span<const Hideable> some, Kind kind, std::uint32_t dims) {
    const auto can = [&](const Hideable& operand) { return can_hide(operand, kind); };
    for (const Hideable& operand : some) {
      if (can(operand)) cover(operand, kind, dims);
    }
    if (std::ranges::any_of(some, can)) visit();
    for (const Hideable& operand : some) *operand.veil = {};
  };
  for (const Kind kind : {kDims, kRank, kValues}) {
    for (std::size_t k = 0; k < std::min(operands.size(), kMostOperandsInTurn); ++k) {
      for (std::size_t i = 0; i < (kind == kDims ? operands[k].dims.size() : 1); ++i)
        visit_hiding(operands.subspan(k, 1), kind, 1U << i);
    }
    visit_hiding(operands, kind, kEveryDim);
  }
}

Call hide(Choices& choices, const Call& call) {
  Call hidden = call;
  for (std::size_t position = 0; position < call.signature().inputs.size(); ++position) {
    for (Tensor& tensor : hidden.list(position)) {
      Veil veil{.values = choices.one_in(6)};
      for (int times = choices.pick({0, 1, 1, 2, 3}); times > 0; --times)
        hide_some(choices, {{tensor.shape(), &veil}});
      if (veil != Veil()) tensor = Tensor::placeholder(tensor.dtype(), veil.over(tensor.shape()));
    }
  }
  return hidden;
}

}  // namespace npuref::cases
