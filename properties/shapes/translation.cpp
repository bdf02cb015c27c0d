#include "npuref/properties/shapes/translation.h"

#include <algorithm>
#include <numeric>

#include "npuref/properties/shapes/subject.h"

namespace npuref::shape_check {
namespace {

template <class Decl>
std::optional<std::size_t> counterpart(const std::vector<Decl>& from, std::size_t i,
                                       const std::vector<Decl>& to) {
  if (const auto named = std::ranges::find(to, from[i].name, &Decl::name); named != to.end())
    return named - to.begin();
  const bool renamed = i < to.size() && std::ranges::count(from, to[i].name, &Decl::name) == 0;
  return renamed ? std::optional(i) : std::nullopt;
}

bool is_left_out(const AttrDecl& attr, const AttrValue& value) {
  return attr.has_default && !attr.required && attr.value == value;
}

}  // namespace

Translation translate(const Interface& from, const Interface& to, const Case& c) {
  Translation result{plain_case(to, c.operands().empty() ? Shape{1} : c.operands()[0]->dims)};
  Case& other = result.c;
  for (std::size_t i = 0; i < to.inputs.size(); ++i) {
    const std::optional<std::size_t> source = counterpart(to.inputs, i, from.inputs);
    const std::size_t count = source ? c.inputs[*source].size() : 0;
    const Presence presence = to.inputs[i].presence;
    if (presence == Presence::kDynamic || count == 1 || (count == 0 && presence == Presence::kOptional)) {
      other.inputs[i] = source ? c.inputs[*source] : std::vector<Operand>();
    } else {
      result.faithful = false;
    }
  }
  for (std::size_t i = 0; i < from.inputs.size(); ++i)
    result.faithful &= c.inputs[i].empty() || counterpart(from.inputs, i, to.inputs);
  for (std::size_t i = 0; i < from.attrs.size(); ++i) {
    const std::optional<std::size_t> target = counterpart(from.attrs, i, to.attrs);
    const bool left_out = is_left_out(from.attrs[i], c.attrs[i]);
    if (!target || to.attrs[*target].value.kind != c.attrs[i].kind) {
      result.faithful &= left_out;
    } else if (!left_out || !is_left_out(to.attrs[*target], other.attrs[*target])) {
      other.attrs[*target] = c.attrs[i];
    }
  }
  for (std::size_t i = 0; i < from.outputs.size(); ++i) {
    const std::optional<std::size_t> target = counterpart(from.outputs, i, to.outputs);
    if (target && to.outputs[*target].presence != Presence::kRequired)
      other.output_counts[*target] = c.output_counts[i];
  }
  result.faithful &= matching_combinations(from, c).empty() || !matching_combinations(to, other).empty();
  other.soc = c.soc;
  other.vouched = c.vouched && result.faithful;
  other.logging = c.logging;
  if (other.output_counts == c.output_counts) other.expected = c.expected;
  normalize(to, other);
  return result;
}

std::optional<std::size_t> same_output(const Interface& from, const Case& from_case, const Interface& to,
                                       const Case& to_case, std::size_t flat) {
  const auto start = [](const Case& c, std::size_t declaration) {
    return std::reduce(c.output_counts.begin(),
                       c.output_counts.begin() + static_cast<std::ptrdiff_t>(declaration));
  };
  const std::size_t declaration = Subject::output_declaration(from_case, flat);
  const std::size_t member = flat - start(from_case, declaration);
  const std::optional<std::size_t> target = counterpart(from.outputs, declaration, to.outputs);
  if (!target || member >= to_case.output_counts[*target]) return std::nullopt;
  return start(to_case, *target) + member;
}

}  // namespace npuref::shape_check
