#include "npuref/properties/shapes/case.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace npuref::cann {

bool operator==(const AttrValue& a, const AttrValue& b) {
  return std::tie(a.kind, a.ints, a.floats, a.strings, a.row_lengths) ==
         std::tie(b.kind, b.ints, b.floats, b.strings, b.row_lengths);
}

}  // namespace npuref::cann

namespace npuref::shape_check {
namespace {

constexpr std::int64_t kMostInventedValues = 256;

// An attribute with no default still needs a value.
AttrValue starting_value(const AttrDecl& attr) {
  AttrValue value = attr.value;
  if (attr.has_default) return value;
  if (value.kind == AttrKind::kInt) value.ints = {names_axis(attr.name) || names_dtype(attr.name) ? 0 : 1};
  if (value.kind == AttrKind::kBool || value.kind == AttrKind::kType) value.ints = {0};
  if (value.kind == AttrKind::kFloat) value.floats = {1};
  if (value.kind == AttrKind::kString) value.strings = {""};
  if (value.kind == AttrKind::kListInt) value.ints = {names_axis(attr.name) ? 0 : 1};
  return value;
}

void normalize(const ParamDecl& param, Operand& operand) {
  const std::int64_t count = checked_product(operand.dims).value_or(-1);
  const bool small = count >= 0 && count <= kMostInventedValues;
  operand.constant = param.value_dependent && (small || count == std::ssize(operand.values));
  const std::int64_t first = names_axis(param.name) ? 0 : 1;
  operand.values.resize(operand.constant ? count : 0, operand.values.empty() ? first : operand.values.back());
  operand.hidden.dims &= (std::uint32_t{1} << operand.dims.size()) - 1;
  operand.hidden.values = operand.hidden.values && operand.constant;
}

bool exceeds(const Case& c, std::int64_t most, std::int64_t most_elements) {
  const auto wide = [&](std::int64_t value) { return value > most || value < -most - 1; };
  const auto large = [&](const Operand* operand) {
    return std::ranges::any_of(operand->dims, wide) || std::ranges::any_of(operand->values, wide) ||
           checked_product(operand->dims).value_or(most_elements + 1) > most_elements;
  };
  return std::ranges::any_of(c.operands(), large) || std::ranges::any_of(c.attrs, [&](const AttrValue& attr) {
           return std::ranges::any_of(attr.ints, wide);
         });
}

template <class Pointer, class Inputs>
std::vector<Pointer> flattened(Inputs& inputs) {
  std::vector<Pointer> all;
  for (auto& members : inputs) {
    for (auto& operand : members) all.push_back(&operand);
  }
  return all;
}

}  // namespace

Hiding Case::hiding() const {
  Hiding most = Hiding::None;
  for (const Operand* operand : operands()) {
    if (!operand->hides_anything()) continue;
    most = std::max(most, operand->constant      ? Hiding::Values
                          : operand->hidden.rank ? Hiding::Rank
                                                 : Hiding::Dims);
  }
  return most;
}

Case Case::whole() const {
  Case c = *this;
  for (Operand* operand : c.operands()) operand->hidden = {};
  return c;
}

std::vector<Operand*> Case::operands() { return flattened<Operand*>(inputs); }
std::vector<const Operand*> Case::operands() const { return flattened<const Operand*>(inputs); }

Case plain_case(const Interface& op, const Shape& shape) {
  Case c{.output_counts = std::vector<std::uint32_t>(op.outputs.size(), 1), .soc = op.soc};
  for (const ParamDecl& input : op.inputs) {
    c.inputs.push_back({{.dims = input.scalar || input.value_dependent ? Shape{1} : shape}});
  }
  std::ranges::transform(op.attrs, std::back_inserter(c.attrs), starting_value);
  set_dtypes(op, op.combinations[0], 0, c);
  normalize(op, c);
  return c;
}

void set_dtypes(const Interface& op, const Combination& combination, std::size_t choice, Case& c) {
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    const std::vector<std::int32_t>& dtypes =
        combination.inputs[op.followed_input(op.inputs[i]).value_or(i)].dtypes;
    for (Operand& operand : c.inputs[i]) {
      const std::vector<std::int32_t>& choices = dtypes.empty() ? op.inputs[i].dtypes : dtypes;
      operand.dtype = choices.empty() ? 0 : choices[choice % choices.size()];
      operand.format = combination.inputs[i].format;
    }
  }
}

std::vector<const Combination*> matching_combinations(const Interface& op, const Case& c) {
  std::vector<const Combination*> matches;
  for (const Combination& combination : op.combinations) {
    bool all = true;
    for (std::size_t i = 0; all && i < c.inputs.size(); ++i) {
      all = c.inputs[i].empty() || combination.inputs[i].admits(c.inputs[i][0].dtype);
    }
    if (all) matches.push_back(&combination);
  }
  return matches;
}

void normalize(const Interface& op, Case& c) {
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    for (Operand& operand : c.inputs[i]) normalize(op.inputs[i], operand);
  }
}

std::vector<cases::Hideable> hideable(const Interface& op, Case& c) {
  std::vector<cases::Hideable> operands;
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.inputs[i].always_constant) continue;
    for (Operand& operand : c.inputs[i])
      operands.push_back(
          {operand.dims, &operand.hidden, operand.constant, op.dynamic_shape, op.dynamic_rank});
  }
  return operands;
}

Case hide_some(const Interface& op, cases::Choices& choices, Case c) {
  cases::hide_some(choices, hideable(op, c));
  return c;
}

bool is_huge(const Case& c) {
  return exceeds(c, std::numeric_limits<std::int32_t>::max(), std::int64_t{1} << 40);
}
bool is_small(const Case& c) { return !exceeds(c, 1 << 16, 1 << 20); }

}  // namespace npuref::shape_check
