#include "npuref/properties/shapes/hiding.h"

#include <algorithm>

namespace npuref::shape_check {
namespace {

constexpr std::uint32_t kEveryDim = ~std::uint32_t{0};
constexpr std::size_t kMostOperandsInTurn = 24;

bool can_hide(const Interface& op, const Operand& operand, Hiding kind) {
  if (kind == Hiding::Values || operand.constant) return kind == Hiding::Values && operand.constant;
  return kind == Hiding::Rank ? op.dynamic_rank : op.dynamic_shape && !operand.dims.empty();
}

void hide(Operand& operand, Hiding kind, std::uint32_t dims) {
  operand.hidden_rank = kind == Hiding::Rank;
  operand.hidden_values = kind == Hiding::Values;
  if (kind == Hiding::Dims) operand.hidden_dims = dims & ((std::uint32_t{1} << operand.dims.size()) - 1);
}

}  // namespace

Case hide_some(const Interface& op, cases::Choices& choices, Case c) {
  const bool has_constant = std::ranges::any_of(c.operands(), &Operand::constant);
  const Hiding kind = has_constant && choices.one_in(3) ? Hiding::Values
                      : choices.one_in(3)               ? Hiding::Rank
                                                        : Hiding::Dims;
  std::vector<Operand*> operands = c.operands();
  std::erase_if(operands, [&](const Operand* operand) { return !can_hide(op, *operand, kind); });
  if (operands.empty()) return c;
  Operand& chosen = *choices.pick_from(operands);
  const std::size_t dim = chosen.dims.empty() ? 0 : choices.below(chosen.dims.size());
  hide(chosen, kind, choices.one_in(4) ? kEveryDim : std::uint32_t{1} << dim);
  if (kind == Hiding::Values && op.dynamic_shape &&
      choices.one_in(4)) {  // What is computed may have an unknown shape too.
    hide(chosen, op.dynamic_rank && choices.one_in(2) ? Hiding::Rank : Hiding::Dims, kEveryDim);
  }
  if (!choices.one_in(3)) return c;
  // A batch size that is unknown in one input is unknown in all that have it.
  const std::int64_t size = chosen.dims.empty() ? 0 : chosen.dims[dim];
  for (Operand* operand : operands) {
    std::uint32_t same = 0;
    for (std::size_t i = 0; i < operand->dims.size(); ++i)
      same |= static_cast<std::uint32_t>(operand->dims[i] == size) << i;
    hide(*operand, kind, same);
  }
  return c;
}

std::vector<Case> hide_in_turn(const Interface& op, const Case& c) {
  std::vector<Case> variants;
  const std::vector<const Operand*> operands = c.operands();
  for (const Hiding kind : {Hiding::Dims, Hiding::Rank, Hiding::Values}) {
    Case all = c;
    for (std::size_t k = 0; k < std::min(operands.size(), kMostOperandsInTurn); ++k) {
      if (!can_hide(op, *operands[k], kind)) continue;
      hide(*all.operands()[k], kind, kEveryDim);
      for (std::size_t i = 0; i < (kind == Hiding::Dims ? operands[k]->dims.size() : 1); ++i) {
        hide(*variants.emplace_back(c).operands()[k], kind, std::uint32_t{1} << i);
      }
    }
    if (all.hiding() != Hiding::None) variants.push_back(std::move(all));
  }
  return variants;
}

}  // namespace npuref::shape_check
