#include "npuref/properties/shapes/mutator.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace npuref::shape_check {
namespace {

constexpr std::int64_t kLargestSize = 1 << 16;

std::int64_t first_rank(const Case& c) {
  for (const Operand* operand : c.operands()) {
    if (!operand->constant && !operand->dims.empty()) return std::ssize(operand->dims);
  }
  return 1;
}

// Every number in the case that a dim might be tied to.
std::vector<std::int64_t> sizes_in(const Case& c) {
  std::vector<std::int64_t> sizes = {1};
  const auto add = [&](const std::vector<std::int64_t>& numbers) {
    std::ranges::copy_if(numbers, std::back_inserter(sizes),
                         [](std::int64_t n) { return n > 1 && n <= kLargestSize; });
  };
  for (const Operand* operand : c.operands()) add(operand->dims);
  for (const AttrValue& attr : c.attrs) add(attr.ints);
  return sizes;
}

void resize_lists(const Interface& op, Case& c, std::size_t length) {
  const Case plain = plain_case(op, {2});
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.inputs[i].presence != Presence::kDynamic) continue;
    c.inputs[i].resize(length, c.inputs[i].empty() ? plain.inputs[i][0] : c.inputs[i][0]);
  }
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    if (op.outputs[i].presence == Presence::kDynamic) c.output_counts[i] = length;
  }
}

}  // namespace

Mutator::Mutator(const Interface& op, const cann::Literals& literals, cases::Choices& choices)
    : op_(op), choices_(choices) {
  std::ranges::copy_if(literals.integers, std::back_inserter(numbers_),
                       [](std::int64_t n) { return n > 4 && n <= kLargestSize; });
  std::ranges::copy(literals.strings, std::back_inserter(words_));
  for (const std::string& name : literals.formats) {
    if (const auto format = find_format(name); format && is_origin_format(*format))
      formats_.push_back(*format);
  }
}

std::int64_t Mutator::draw_size(const Case& c) {
  const std::vector<std::int64_t> sizes = sizes_in(c);
  const std::int64_t size = choices_.pick_from(sizes);
  switch (choices_.below(8)) {
    case 0: return choices_.between(1, 9);
    case 1: return choices_.pick<std::int64_t>({16, 32, 64, 128, 256});
    case 2: return choices_.pick_from(numbers_);
    case 3: return std::min(size * choices_.pick_from(choices_.one_in(2) ? sizes : numbers_), kLargestSize);
    case 4: return ceil_div(size, choices_.pick_from(choices_.one_in(2) ? sizes : numbers_));
    case 5: return std::max<std::int64_t>(size + choices_.pick({1, -1}), 1);
    default: return size;
  }
}

Shape Mutator::draw_shape(const Case& c, std::size_t rank) {
  Shape shape(rank);
  const bool round = choices_.one_in(2);
  for (std::int64_t& dim : shape)
    dim = round ? choices_.pick<std::int64_t>({8, 4, 16, 32, 64, 128}) : draw_size(c);
  return shape;
}

Shape Mutator::related_shape(const Case& c) {
  const std::vector<const Operand*> operands = c.operands();
  Shape shape = (choices_.one_in(2) ? choices_.pick_from(operands) : operands[0])->dims;
  if (shape.empty()) return shape;
  const std::ptrdiff_t at = choices_.below(shape.size());
  switch (choices_.below(9)) {
    case 0: return {shape.begin() + at, shape.end()};
    case 1: return {shape.begin(), shape.begin() + at + 1};
    case 2: return {shape[at]};
    case 3: return choices_.one_in(2) ? Shape{} : Shape{1};
    case 4: shape[at] = 1; break;
    case 5: shape.erase(shape.begin() + at); break;
    case 6: std::swap(shape[at], shape.back()); break;
    default: break;
  }
  return shape;
}

std::int64_t Mutator::draw_integer(const Case& c, std::string_view name) {
  if (names_axis(name) && !choices_.one_in(6)) return choices_.between(-first_rank(c), first_rank(c) - 1);
  if (names_dtype(name) && !choices_.one_in(6)) {
    if (const std::vector<std::int32_t> dtypes = op_.output_dtypes(); !dtypes.empty())
      return choices_.pick_from(dtypes);
  }
  return choices_.one_in(3) ? draw_size(c) : choices_.between(0, 3);
}

std::vector<std::int64_t> Mutator::draw_integers(const Case& c, std::string_view name, std::size_t count) {
  std::vector<std::int64_t> values(count, 1);
  const std::uint32_t style = choices_.below(4);
  const std::vector<const Operand*> operands = c.operands();
  if (names_axis(name) && style < 2) {  // Distinct axes, as a permutation needs.
    for (std::size_t i = 0; i < count; ++i) {
      values[i] = static_cast<std::int64_t>(i);
      std::swap(values[i], values[i - choices_.below(i + 1)]);
    }
  } else if (style == 1 && !operands.empty()) {  // A shape.
    const Shape& dims = choices_.pick_from(operands)->dims;
    std::copy_n(dims.rbegin(), std::min(count, dims.size()), values.rbegin());
  } else if (style == 2) {
    std::ranges::fill(values, draw_integer(c, name));
  } else if (style == 3) {
    for (std::int64_t& value : values) value = draw_integer(c, name);
  }
  return values;
}

std::size_t Mutator::draw_length(const Case& c) {
  const std::int64_t rank = first_rank(c);
  return choices_.pick<std::int64_t>(
      {1, rank, rank, 2 * rank, 2, 3, 4, 5, 6, std::max<std::int64_t>(rank - 2, 0)});
}

// Mostly one that the function read.
std::size_t Mutator::pick_attr(const cann::Trace& trace) {
  std::size_t index = choices_.below(op_.attrs.size());
  for (int tries = 0; tries < 4 && (trace.attrs_read >> index % 64 & 1) == 0; ++tries)
    index = choices_.below(op_.attrs.size());
  return index;
}

void Mutator::change_attr(Case& c, std::size_t index) {
  AttrValue& value = c.attrs[index];
  const std::string& name = op_.attrs[index].name;
  const auto real = [&] { return choices_.pick({1.0F, 0.0F, 0.5F, 2.0F, 1e-5F}); };
  switch (value.kind) {
    case AttrKind::kInt: value.ints = {draw_integer(c, name)}; break;
    case AttrKind::kType: value.ints = {draw_integer(c, "dtype")}; break;
    case AttrKind::kBool: value.ints = {1 - value.ints[0]}; break;
    case AttrKind::kFloat: value.floats = {real()}; break;
    case AttrKind::kString: value.strings = {choices_.pick_from(words_)}; break;
    case AttrKind::kListFloat: value.floats.assign(draw_length(c), real()); break;
    case AttrKind::kListString: value.strings.assign(draw_length(c), choices_.pick_from(words_)); break;
    case AttrKind::kListType: value.ints.assign(draw_length(c), draw_integer(c, "dtype")); break;
    case AttrKind::kListBool:
      value.ints.resize(value.ints.empty() || choices_.one_in(4) ? draw_length(c) : value.ints.size());
      for (std::int64_t& flag : value.ints) flag = choices_.below(2);
      break;
    case AttrKind::kListListInt:
      value.row_lengths.assign(draw_length(c), 2);
      value.ints = draw_integers(c, name, 2 * value.row_lengths.size());
      break;
    case AttrKind::kListInt:
      if (!value.ints.empty() && choices_.one_in(2)) {
        value.ints[choices_.below(value.ints.size())] = draw_integer(c, name);
      } else {
        value.ints = draw_integers(c, name, draw_length(c));
      }
      break;
    case AttrKind::kTensor: break;
  }
}

void Mutator::change_values(Case& c) {
  for (std::size_t i = 0; i < op_.inputs.size(); ++i) {
    for (Operand& operand : c.inputs[i]) {
      if (!op_.inputs[i].value_dependent || choices_.one_in(3)) continue;
      if (!operand.values.empty() && choices_.one_in(2)) {
        operand.values[choices_.below(operand.values.size())] = draw_integer(c, op_.inputs[i].name);
        continue;
      }
      const auto length = static_cast<std::int64_t>(draw_length(c));
      operand.dims = choices_.pick<Shape>({{length}, {length}, {length}, {}, {first_rank(c), 2}});
      operand.values = draw_integers(c, op_.inputs[i].name, element_count(operand.dims));
    }
  }
}

void Mutator::change_shape(Case& c, Operand& operand) {
  const std::uint32_t how = choices_.below(6);
  if (how == 0) {
    operand.dims = draw_shape(c, choices_.below(6));
  } else if (how <= 2 || operand.dims.empty()) {
    operand.dims = related_shape(c);
  } else {
    std::int64_t& dim = operand.dims[choices_.below(operand.dims.size())];
    const std::int64_t before = std::exchange(dim, draw_size(c));
    if (how == 3) return;
    const std::int64_t after = dim;
    for (Operand* other : c.operands()) {
      if (!other->constant) std::ranges::replace(other->dims, before, after);
    }
  }
}

// Gives every input of one rank a dim more, or takes one away.
void Mutator::change_rank(Case& c) {
  const std::vector<Operand*> operands = c.operands();
  const std::size_t rank = choices_.pick_from(operands)->dims.size();
  const bool grow = rank == 0 || (rank < kHighestRank && choices_.one_in(2));
  const std::ptrdiff_t at = choices_.below(rank + (grow ? 1 : 0));
  const std::int64_t size = draw_size(c);
  for (Operand* operand : operands) {
    if (operand->dims.size() != rank || operand->constant) continue;
    if (grow) {
      operand->dims.insert(operand->dims.begin() + at, size);
    } else {
      operand->dims.erase(operand->dims.begin() + at);
    }
  }
}

void Mutator::change_presence(Case& c) {
  const std::size_t i = choices_.below(op_.inputs.size());
  if (op_.inputs[i].presence != Presence::kOptional) {
    const std::uint32_t length = choices_.between(1, 4);
    if (!choices_.one_in(3)) resize_lists(op_, c, length);
    for (std::size_t k = 0; k < op_.outputs.size(); ++k) {
      if (op_.outputs[k].presence == Presence::kDynamic) c.output_counts[k] = length;
    }
  } else if (c.inputs[i].empty()) {
    Case full = plain_case(op_, c.operands().empty() ? Shape{2} : related_shape(c));
    const std::vector<const Combination*> matches = matching_combinations(op_, c);
    if (!matches.empty()) set_dtypes(op_, *matches[0], 0, full);
    c.inputs[i] = full.inputs[i];
  } else {
    c.inputs[i].clear();
  }
}

void Mutator::change_types(Case& c) {
  if (!choices_.one_in(formats_.size() == 1 ? 8 : 2)) {
    const Combination& combination = op_.combinations[choices_.below(op_.own_combinations)];
    set_dtypes(op_, combination, choices_.below(16), c);
    return;
  }
  const std::int32_t format = choices_.pick_from(formats_);
  const bool all = !choices_.one_in(3);
  for (Operand* operand : c.operands()) {
    if (all || choices_.one_in(2)) operand->format = format;
  }
}

// Takes two numbers that the function found to differ, and puts one where the case has the other.
void Mutator::follow_comparison(Case& c, const cann::Trace& trace) {
  const std::uint32_t age =
      choices_.below(std::min(choices_.one_in(2) ? cann::Trace::kComparisons : 2, trace.comparison_count));
  auto [from, to] = trace.comparisons[(trace.comparison_count - 1 - age) % cann::Trace::kComparisons];
  if (choices_.one_in(2)) std::swap(from, to);
  const std::uint32_t share = choices_.pick({1U, 2U, 3U});
  const auto replace = [&, from = from, to = to](std::vector<std::int64_t>& numbers) {
    for (std::int64_t& number : numbers) {
      if (number == from && choices_.one_in(share)) number = to;
    }
  };
  const auto resize = [&, from = from, to = to](std::vector<std::int64_t>& list) {
    if (std::ssize(list) != from || to < 0 || to > std::int64_t{kHighestRank} || !choices_.one_in(share))
      return;
    list.resize(to, list.empty() ? 1 : list.back());
  };
  const std::uint32_t where = choices_.below(5);
  for (Operand* operand : c.operands()) {
    if (where == 0) resize(operand->dims);
    if (where <= 2 && where > 0 && to > 0) replace(operand->dims);
    if (where == 4) replace(operand->values);
  }
  for (AttrValue& attr : c.attrs) {
    if (where == 3 && attr.kind == AttrKind::kListInt) resize(attr.ints);
    if (where == 4 && (attr.kind == AttrKind::kInt || attr.kind == AttrKind::kListInt)) replace(attr.ints);
  }
}

Case Mutator::fresh() {
  Case c = plain_case(op_, draw_shape({}, choices_.pick({2, 1, 3, 4, 4, 5})));
  resize_lists(op_, c, choices_.between(1, 3));
  change_types(c);
  const std::uint32_t omitted = choices_.below(3);  // none, some or all
  const bool alike = choices_.one_in(2);
  for (std::size_t i = 0; i < op_.inputs.size(); ++i) {
    const ParamDecl& input = op_.inputs[i];
    if (i > 0 && !alike && !input.value_dependent) c.inputs[i][0].dims = related_shape(c);
    if (i > 0 && input.presence == Presence::kOptional && choices_.below(2) < omitted) c.inputs[i].clear();
  }
  for (std::size_t i = 0; i < op_.attrs.size(); ++i) {
    if (op_.attrs[i].required && !choices_.one_in(3)) change_attr(c, i);
  }
  change_values(c);
  normalize(op_, c);
  return c;
}

void Mutator::mutate(Case& c, const cann::Trace& trace) {
  const std::vector<Operand*> operands = c.operands();
  const Case before = c;
  for (int tries = 0; tries < 8 && c == before; ++tries) {
    const std::uint32_t what = choices_.below(16);
    if (what < 4 && trace.comparison_count > 0) follow_comparison(c, trace);
    if (what >= 4 && what < 8 && !op_.attrs.empty()) change_attr(c, pick_attr(trace));
    if (what >= 8 && what < 12 && !operands.empty()) change_shape(c, *choices_.pick_from(operands));
    if (what == 12 && !operands.empty()) change_rank(c);
    if (what == 13) change_values(c);
    if (what == 14) change_types(c);
    if (what == 15 && !op_.inputs.empty()) {
      change_presence(c);
      break;
    }
  }
  c.disown();
  normalize(op_, c);
}

void Mutator::spoil(Case& c) {
  constexpr std::int64_t kWrap = std::int64_t{1} << 32;
  std::vector<std::vector<std::int64_t>*> lists;
  const bool dims = choices_.one_in(2);
  for (Operand* operand : c.operands()) lists.push_back(dims ? &operand->dims : &operand->values);
  for (AttrValue& attr : c.attrs) {
    if (!dims && (attr.kind == AttrKind::kInt || attr.kind == AttrKind::kListInt))
      lists.push_back(&attr.ints);
  }
  std::erase_if(lists, [](const auto* list) { return list->empty(); });
  const std::size_t output = choices_.below(op_.outputs.size() + 1);
  if (choices_.one_in(8) && output < op_.outputs.size()) {
    if (op_.outputs[output].presence != Presence::kRequired) c.output_counts[output] = 0;
  } else if (choices_.one_in(12)) {
    resize_lists(op_, c, 0);
  } else if (!lists.empty()) {
    std::vector<std::int64_t>& list = *choices_.pick_from(lists);
    std::int64_t& number = list[choices_.below(list.size())];
    const std::int64_t wrapped = number % kWrap + kWrap;  // The same in its low 32 bits.
    number = dims ? choices_.pick<std::int64_t>(
                        {0, 0, wrapped, kWrap / 2, std::numeric_limits<std::int64_t>::max()})
                  : choices_.pick<std::int64_t>({0, -1, -9, 9, 99, wrapped, kWrap});
  }
  c.disown();
  normalize(op_, c);
}

}  // namespace npuref::shape_check
