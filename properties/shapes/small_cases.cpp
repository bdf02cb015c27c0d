#include "npuref/properties/shapes/small_cases.h"

#include <algorithm>
#include <numeric>

#include "npuref/properties/shapes/golden_judge.h"

namespace npuref::shape_check {
namespace {

constexpr std::int64_t kLargestNumber = 1024;
constexpr std::int64_t kSmallSize = 12;

std::vector<Operand*> data_operands(Case& c) {
  std::vector<Operand*> operands = c.operands();
  std::erase_if(operands, [](const Operand* operand) { return operand->constant || operand->dims.empty(); });
  return operands;
}

Shape main_shape(const Case& c) {
  for (const Operand* operand : c.operands()) {
    if (!operand->constant && !operand->dims.empty()) return operand->dims;
  }
  return {1};
}

// Ascending, without 0 and 1.
std::vector<std::int64_t> sizes_of(const Case& c) {
  std::set<std::int64_t> sizes;
  for (const Operand* operand : c.operands()) {
    if (!operand->constant) sizes.insert(operand->dims.begin(), operand->dims.end());
  }
  return {sizes.upper_bound(1), sizes.end()};
}

bool names_scalar(std::string_view name) {
  return name_has(name, {"_lr", "rate", "beta1", "beta2", "eps", "alpha", "rho", "momentum", "_l1", "_l2",
                         "power", "step", "decay", "scalar", "lambda", "seed", "total_", "_p_"});
}

// Changes the size wherever it is, and in a setting that repeats it.
void replace_size(const Interface& op, Case& c, const std::map<std::int64_t, std::int64_t>& sizes,
                  bool with_settings) {
  const auto replace = [&](std::vector<std::int64_t>& numbers) {
    for (std::int64_t& number : numbers) {
      if (const auto found = sizes.find(number); found != sizes.end()) number = found->second;
    }
  };
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    for (Operand& operand : c.inputs[i]) {
      if (!operand.constant) replace(operand.dims);
      if (with_settings && !names_axis(op.inputs[i].name)) replace(operand.values);
    }
  }
  for (std::size_t i = 0; i < c.attrs.size() && with_settings; ++i) {
    if (!names_axis(op.attrs[i].name) && !names_dtype(op.attrs[i].name)) replace(c.attrs[i].ints);
  }
}

}  // namespace

void lay_out(Case& c) {
  for (const AttrValue& attr : c.attrs) {
    const auto format = attr.kind == AttrKind::kString ? find_format(attr.strings[0]) : std::nullopt;
    if (!format || *format == kFormatNd || !is_origin_format(*format)) continue;
    const std::vector<Operand*> operands = data_operands(c);
    const std::int32_t before = operands.empty() ? *format : operands[0]->format;
    for (Operand* operand : operands) {
      if (operand->format == before && operand->dims.size() == attr.strings[0].size())
        operand->format = *format;
    }
    return;
  }
}

SmallCases::SmallCases(const Interface& op, const cann::Literals& literals, const Precedents& precedents,
                       cases::Choices& choices)
    : op_(op), precedents_(precedents), choices_(choices), mutator_(op, literals, choices) {
  std::ranges::copy_if(literals.integers, std::back_inserter(numbers_),
                       [](std::int64_t n) { return n > 4 && n <= kLargestNumber; });
}

// Mostly small; else at or beside a multiple of a number that the function may divide by.
std::int64_t SmallCases::draw_size() {
  if (!choices_.one_in(5)) return choices_.between(2, kSmallSize);
  const std::int64_t multiple = choices_.pick_from(numbers_) * choices_.pick({1, 1, 2, 3});
  return multiple + choices_.pick({0, 0, 1, -1});
}

// What a weight, a statistic or an index of such data is often like.
Shape SmallCases::part_of(const Shape& shape) {
  const auto rank = static_cast<std::ptrdiff_t>(shape.size());
  const std::int64_t second = shape[std::min<std::ptrdiff_t>(1, rank - 1)];
  Shape part = shape;
  switch (choices_.below(13)) {
    case 0:
    case 1: return {shape.back()};
    case 2: return {second};
    case 3: return {shape[0]};
    case 4: return {1};
    case 5: return {shape.begin(), shape.end() - 1};
    case 6: part.back() = 1; break;
    case 7: return {shape.back(), draw_size()};
    case 8: return {draw_size(), shape.back()};
    case 9: std::fill(part.begin() + std::min<std::ptrdiff_t>(2, rank), part.end(), 1); break;
    case 10: return {shape[0], second};
    case 11: part[choices_.below(rank)] = draw_size(); break;
    default: break;
  }
  return part;
}

void SmallCases::guess_shapes(Case& c, const Shape& main) {
  const Shape weight = part_of(main);
  const Shape statistic = choices_.one_in(2) ? weight : part_of(main);
  const Shape index = part_of(main);
  const bool alike = choices_.one_in(2);
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    const ParamDecl& input = op_.inputs[i];
    if (input.value_dependent || input.scalar) continue;
    Shape shape = main;
    if (i > 0 && !choices_.one_in(12)) {
      const bool integers = !c.inputs[i].empty() && dtype_name(c.inputs[i][0].dtype).starts_with("int");
      if (names_scalar(input.name)) {
        shape = {1};
      } else if (name_has(input.name, {"mean", "std", "variance", "_inv", "sum"})) {
        shape = statistic;
      } else if (name_has(input.name,
                          {"gamma", "beta", "weight", "bias", "scale", "offset", "filter", "_var_"})) {
        shape = weight;
      } else if (integers || !alike) {
        shape = choices_.one_in(2) ? index : integers ? part_of(main) : main;
      }
    } else if (i > 0) {
      shape = part_of(main);
    }
    for (Operand& operand : c.inputs[i]) operand.dims = shape;
  }
}

std::vector<std::int64_t> SmallCases::guess_list(const Case& c, std::string_view name) {
  const Shape main = main_shape(c);
  const auto rank = std::ssize(main);
  if (names_axis(name)) {
    std::vector<std::int64_t> axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    for (std::int64_t i = 0; i < rank; ++i) std::swap(axes[i], axes[choices_.below(i + 1)]);
    axes.resize(name_has(name, {"perm"}) ? rank : choices_.one_in(2) ? 1 : choices_.between(1, rank));
    return axes;
  }
  if (name_has(name, {"shape", "input_size"}) && !choices_.one_in(3))
    return choices_.one_in(2) ? main : part_of(main);
  const std::int64_t spatial = std::max<std::int64_t>(rank - 2, 1);
  if (name_has(name, {"pad"})) return Shape(choices_.pick({2 * spatial, spatial, rank, 2 * rank}), 0);
  return Shape(choices_.pick<std::int64_t>({rank, spatial, spatial, 1}), 1);
}

void SmallCases::guess_setting(Case& c, std::size_t attr) {
  AttrValue& value = c.attrs[attr];
  const std::string& name = op_.attrs[attr].name;
  if (value.kind == AttrKind::kListInt) value.ints = guess_list(c, name);
  if (value.kind == AttrKind::kBool) value.ints[0] = 1 - value.ints[0];
  if (value.kind == AttrKind::kInt || value.kind == AttrKind::kType) nudge(c, name, value.ints);
  if (value.kind != AttrKind::kString) return;
  const std::vector<std::string> words = precedents_.words_for(attr);
  if (!words.empty()) value.strings = {choices_.pick_from(words)};
}

void SmallCases::nudge(const Case& c, std::string_view name, std::vector<std::int64_t>& numbers) {
  if (numbers.empty()) return;
  const std::int64_t rank = std::ssize(main_shape(c));
  const std::vector<std::int32_t> dtypes = op_.output_dtypes();
  std::int64_t& number = numbers[choices_.below(numbers.size())];
  if (names_dtype(name) && !dtypes.empty()) {
    number = choices_.pick_from(dtypes);
  } else if (names_axis(name)) {
    number = choices_.one_in(2) ? choices_.between(-rank, rank - 1)
             : number < 0       ? number + rank
                                : number - rank;
  } else {
    number = choices_.pick<std::int64_t>({number + 1, number - 1, 2, choices_.between(0, 4), draw_size()});
  }
}

void SmallCases::nudge_setting(Case& c) {
  const std::size_t input = choices_.below(c.inputs.size());
  if (op_.inputs[input].value_dependent && !c.inputs[input].empty()) {
    Operand& operand = c.inputs[input][0];
    if (choices_.one_in(4)) {
      operand.values = guess_list(c, op_.inputs[input].name);
      operand.dims = {std::ssize(operand.values)};
    }
    nudge(c, op_.inputs[input].name, operand.values);
    return;
  }
  if (c.attrs.empty()) return;
  const std::size_t attr = choices_.below(c.attrs.size());
  if (c.attrs[attr].kind == AttrKind::kListInt && !c.attrs[attr].ints.empty() && !choices_.one_in(6)) {
    nudge(c, op_.attrs[attr].name, c.attrs[attr].ints);
  } else {
    guess_setting(c, attr);
  }
}

// Every setting at once, as a fault may need a window, a stride and a dilation together.
void SmallCases::shake_settings(Case& c) {
  for (std::size_t attr = 0; attr < c.attrs.size(); ++attr) {
    const std::string& name = op_.attrs[attr].name;
    std::vector<std::int64_t>& numbers = c.attrs[attr].ints;
    const bool is_extent =
        name_has(name, {"size", "kernel", "window", "stride", "step", "dilation", "rate", "pad"});
    if (!is_extent || numbers.empty() || c.attrs[attr].kind == AttrKind::kBool) {
      if (!name_has(name, {"format"}) && choices_.one_in(3)) guess_setting(c, attr);
      continue;
    }
    const bool pads = name_has(name, {"pad"});
    const std::int64_t least = pads ? 0 : 1;
    const std::int64_t most = pads ? choices_.below(2) : choices_.between(2, 3);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (!is_for_batch_or_channels(c, name, numbers.size(), i)) numbers[i] = choices_.between(least, most);
    }
  }
}

// One dim, with those that are likely to be the same: of that size, or at that place from either end.
void SmallCases::resize_one(Case& c) {
  const std::vector<Operand*> operands = data_operands(c);
  if (operands.empty()) return;
  Operand& chosen = *choices_.pick_from(operands);
  const std::size_t from_front = choices_.below(chosen.dims.size());
  const std::size_t from_back = chosen.dims.size() - from_front;
  const std::int64_t before = chosen.dims[from_front];
  const std::int64_t after = choices_.one_in(6) ? (choices_.one_in(5) ? 0 : 1) : draw_size();
  const std::uint32_t reach = choices_.below(6);
  if (reach <= 1 && before > 1) return replace_size(op_, c, {{before, after}}, reach == 1);
  for (Operand* operand : operands) {
    const std::size_t at = reach == 2 ? from_front : operand->dims.size() - from_back;
    if (reach != 3 && at < operand->dims.size() && operand->dims[at] == before) operand->dims[at] = after;
  }
  chosen.dims[from_front] = after;
}

void SmallCases::resize_all(Case& c) {
  std::map<std::int64_t, std::int64_t> sizes;
  for (const std::int64_t size : sizes_of(c)) sizes[size] = choices_.between(2, kSmallSize);
  replace_size(op_, c, sizes, choices_.one_in(3));
}

// Makes some inputs smaller than the rest.
void SmallCases::broadcast(Case& c) {
  const std::vector<Operand*> operands = data_operands(c);
  if (operands.size() < 2) return;
  const Operand* chosen = choices_.pick_from(operands);
  const std::uint32_t how = choices_.below(4);
  const std::size_t from_back = choices_.between(1, std::ssize(chosen->dims));
  const bool several = choices_.one_in(2);
  for (Operand* operand : operands) {
    Shape& dims = operand->dims;
    if ((operand != chosen && !(several && choices_.one_in(2))) || dims.size() < from_back) continue;
    if (how == 0) dims = {1};
    if (how == 1 && dims.size() > 1) dims.erase(dims.begin());
    if (how >= 2) dims[dims.size() - from_back] = 1;
  }
}

Case SmallCases::fresh() {
  Case c = mutator_.fresh();
  if (choices_.one_in(5)) return scaled_down(std::move(c));
  if (choices_.one_in(2)) set_dtypes(op_, op_.combinations[choices_.below(op_.own_combinations)], 0, c);
  c.attrs = plain_case(op_, {}).attrs;
  const std::int32_t format = c.operands().empty() ? kFormatNd : c.operands()[0]->format;
  Shape main(format == kFormatNd ? choices_.pick({2, 3, 4, 2, 4, 5, 1}) : format_name(format).size());
  const bool round = choices_.one_in(4);
  for (std::int64_t& dim : main) dim = round ? choices_.pick({4, 2, 8}) : choices_.between(2, 7);
  if (round) main.back() = choices_.pick_from(numbers_);
  guess_shapes(c, main);
  for (std::size_t attr = 0; attr < c.attrs.size(); ++attr) {
    const bool lacks_value = op_.attrs[attr].required || !op_.attrs[attr].has_default;
    if (lacks_value ? c.attrs[attr].kind != AttrKind::kInt || choices_.one_in(2) : choices_.one_in(12)) {
      guess_setting(c, attr);
    }
  }
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    if (!op_.inputs[i].value_dependent || c.inputs[i].empty() || choices_.one_in(4)) continue;
    c.inputs[i][0].values = guess_list(c, op_.inputs[i].name);
    c.inputs[i][0].dims = {std::ssize(c.inputs[i][0].values)};
  }
  lay_out(c);
  normalize(op_, c);
  return scaled_down(std::move(c));
}

Case SmallCases::scaled_down(Case c) {
  if (suits_golden(c, kMostElements)) return c;
  c.disown();
  for (std::vector<Operand>& members : c.inputs) members.resize(std::min<std::size_t>(members.size(), 3));
  for (std::uint32_t& count : c.output_counts) count = std::min(count, 3U);
  const bool with_settings = !choices_.one_in(3);
  const bool by_halves = choices_.one_in(3);  // keeps ratios and alignment
  const std::int64_t spared = choices_.one_in(3) ? main_shape(c).back() : 0;
  for (int round = 0; round < 64 && !suits_golden(c, kMostElements); ++round) {
    std::vector<std::int64_t> sizes = sizes_of(c);
    if (sizes.size() > 1 && spared <= kLargestNumber) std::erase(sizes, spared);
    if (sizes.empty()) break;
    std::map<std::int64_t, std::int64_t> lowered;
    if (by_halves && sizes.back() % 2 == 0) {
      for (std::int64_t size = sizes.back(); size % 2 == 0 && size > 2 && std::ranges::count(sizes, size) > 0;
           size /= 2) {
        lowered[size] = size / 2;
      }
    } else {
      lowered[sizes.back()] = choices_.between(2, std::clamp<std::int64_t>(sizes.back() - 1, 2, kSmallSize));
    }
    replace_size(op_, c, lowered, with_settings);
  }
  normalize(op_, c);
  return c;
}

Case SmallCases::changed(Case c, const cann::Trace& trace) {
  const bool has_settings = !c.attrs.empty() || std::ranges::any_of(op_.inputs, &ParamDecl::value_dependent);
  for (int steps = choices_.pick({1, 1, 2, 3}); steps > 0 && !c.inputs.empty(); --steps) {
    const std::uint32_t what = choices_.below(has_settings ? 18 : 10);
    if (what < 4) mutator_.mutate(c, trace);
    if (what >= 4 && what < 7) resize_one(c);
    if (what == 7) resize_all(c);
    if (what == 8 || what == 9) broadcast(c);
    if (what >= 10 && what < 15) nudge_setting(c);
    if (what >= 15) shake_settings(c);
  }
  lay_out(c);
  c.disown();
  normalize(op_, c);
  return scaled_down(std::move(c));
}

}  // namespace npuref::shape_check
