#include "npuref/golden/family.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "npuref/cases/drawing.h"
#include "npuref/core/convert.h"

namespace npuref::golden {
namespace {

using Integers = std::vector<std::int64_t>;

// Of the product of all variables, each to its power: about the golden's work.
constexpr double kTinyWork = 1 << 7;  // beside one variable of up to kTinyLongest
constexpr double kMediumWork = 1 << 17;
constexpr double kMostWork = 1 << 26;
constexpr std::int64_t kTinyLongest = 70;

Integers integers_of(const Attribute& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return {*integer};
  const auto* list = std::get_if<Integers>(&value);
  return list != nullptr ? *list : Integers{};
}

double work_of(const Variable& variable, std::int64_t size) { return std::pow(size, variable.power); }

bool is_finite_as(DType dtype, const Tensor& output, bool or_infinite) {
  if (!output.has_data() || !is_floating(output.dtype())) return true;
  const double most = (float_format(dtype) != nullptr ? *float_format(dtype) : kFloat32).max();
  return std::ranges::all_of(to_doubles(output), [&](double value) {
    return std::abs(value) <= most || (or_infinite && std::isinf(value));
  });
}

// Where a sigmoid or a softmax saturates, it makes ties that no disturbance of the inputs shows. They show as
// other indices in float64, or for huge data, where even that saturates, at a smaller scale.
bool picks_alike(const Golden& golden, const Call& call, const Outputs& narrow, bool is_huge) {
  const auto holds_indices = [](const Tensor& t) {
    return !is_floating(t.dtype()) && bit_width(t.dtype()) >= 32;
  };
  if (std::ranges::none_of(narrow, holds_indices)) return true;
  Call wide_call = widened(call, golden.precision());
  for_each_input(wide_call, [&](std::size_t, Tensor& tensor) {
    if (!is_huge || !is_real(tensor.dtype())) return;
    std::vector<double> values = to_doubles(tensor);
    for (double& value : values) value *= 0x1p-10;
    tensor = from_doubles(tensor.dtype(), tensor.shape(), values);
  });
  const std::optional<Outputs> wide = golden.try_run(wide_call);
  return wide && std::ranges::equal(narrow, *wide, [&](const Tensor& a, const Tensor& b) {
           return !holds_indices(a) || identical(a, b);
         });
}

}  // namespace

Family::Family(Call call) : example(std::move(call)), contents(example.signature().inputs.size()) {
  const auto add = [&](std::int64_t size) {
    extents.push_back({size, {variables.size()}});
    variables.push_back({size});
  };
  std::set<std::int64_t> sizes;
  for_each_input(example, [&](std::size_t position, const Tensor& tensor) {
    sizes.insert(tensor.shape().begin(), tensor.shape().end());
    contents[position].push_back({.example = tensor});
  });
  std::for_each(sizes.upper_bound(1), sizes.end(), add);
  dims = extents.size();
  for (std::size_t position = 0; position < example.signature().attributes.size(); ++position) {
    if (example.signature().attributes[position].type == AttributeType::DType) continue;
    const Integers integers = integers_of(example.attribute(position));
    for (std::size_t member = 0; member < integers.size(); ++member) {
      if (integers[member] < 2) continue;
      attribute_parts.push_back({position, member, extents.size()});
      add(integers[member]);
    }
  }
}

std::optional<std::size_t> Family::extent_of_dim(std::int64_t example_dim) const {
  for (std::size_t i = 0; i < dims; ++i) {
    if (extents[i].example == example_dim) return i;
  }
  return std::nullopt;
}

std::int64_t Family::extent(std::size_t index, const Sizes& sizes) const {
  std::int64_t product = 1;
  for (const std::size_t factor : extents[index].factors) product *= sizes[factor];
  return product + extents[index].offset;
}

Sizes Family::example_sizes() const {
  Sizes sizes(variables.size());
  std::ranges::transform(variables, sizes.begin(), &Variable::example);
  return sizes;
}

void Family::shape(Sizes sizes, Call& call) const {
  for (std::size_t i = 0; i < dims; ++i) {
    const std::optional<std::size_t> other = variables[i].at_most;
    if (!other) continue;
    const std::int64_t step = variables[*other].step;
    const std::int64_t per_step = extent(*other, sizes) / sizes[*other] * step;
    sizes[*other] = std::max(sizes[*other], ceil_div(extent(i, sizes), per_step) * step);
  }
  const Soc soc = call.soc();
  (call = example).set_soc(soc);
  for_each_input(call, [&](std::size_t, Tensor& tensor) {
    Shape shape = tensor.shape();
    for (std::int64_t& dim : shape) dim = dim > 1 ? extent(*extent_of_dim(dim), sizes) : dim;
    tensor = Tensor::placeholder(tensor.dtype(), std::move(shape));
  });
  for (const auto& [position, member, index] : attribute_parts) {
    Integers integers = integers_of(call.attribute(position));
    integers[member] = extent(index, sizes);
    const bool is_list = std::holds_alternative<Integers>(call.attribute(position));
    call.set_attribute(position, is_list ? Attribute(integers) : Attribute(integers[0]));
  }
}

Sizes Family::draw(cases::Choices& choices, cases::Size size) const {
  std::vector<std::size_t> free;
  double least_work = 1;
  double example_work = 1;
  int powers = 0;
  for (std::size_t i = 0; i < dims; ++i) {
    least_work *= work_of(variables[i], variables[i].low);
    example_work *= work_of(variables[i], variables[i].example);
    if (!variables[i].is_free()) continue;
    free.push_back(i);
    powers += variables[i].power;
  }
  // One variable may be long, and the others share what is left. Now and then none is.
  const bool tiny = size == cases::Size::Tiny;
  const std::size_t focus = choices.below(free.size() + 1);
  double spare = tiny ? kTinyWork * (focus < free.size() ? 1 : 16) : kMediumWork / least_work;
  std::int64_t longest = 0;
  if (focus < free.size()) {
    const Variable& variable = variables[free[focus]];
    longest = tiny ? std::min(std::max(kTinyLongest, 3 * variable.step), variable.longest) : variable.longest;
    if (!tiny) spare /= work_of(variable, longest) / work_of(variable, variable.low);
    powers -= variable.power;
  }
  const double growth = std::max(std::pow(spare, 1.0 / std::max(powers, 1)), 3.0);

  Sizes sizes = example_sizes();
  double room = std::max(kMostWork, 4 * example_work) / least_work;
  for (std::size_t n = 0; n < free.size(); ++n) {
    const Variable& variable = variables[free[n]];
    const auto grown = [&](double factor) {
      return static_cast<std::int64_t>(static_cast<double>(variable.low) * factor);
    };
    const std::int64_t limit = std::min(variable.high, grown(std::pow(room, 1.0 / variable.power)));
    const std::int64_t high = std::min({n == focus ? longest : grown(growth), variable.longest, limit});
    const std::int64_t step = variable.step;
    sizes[free[n]] = step * cases::draw_extent(choices, variable.low / step, high / step, limit / step);
    room = std::max(room * work_of(variable, variable.low) / work_of(variable, sizes[free[n]]), 1.0);
  }
  return sizes;
}

bool Family::resembles(const Call& call) const {
  const auto alike = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() &&
           std::ranges::equal(a.shape(), b.shape(),
                              [](std::int64_t x, std::int64_t y) { return x > 1 || x == y; });
  };
  for (std::size_t position = 0; position < contents.size(); ++position) {
    if (!std::ranges::equal(example.list(position), call.list(position), alike)) return false;
  }
  for (std::size_t position = 0; position < example.signature().attributes.size(); ++position) {
    const bool follows_dims = std::ranges::any_of(attribute_parts, [&](const AttributePart& part) {
      return part.position == position && extents[part.extent].factors.size() > 1;
    });
    if (!follows_dims && call.attribute(position) != example.attribute(position)) return false;
  }
  return true;
}

std::optional<Sizes> Family::extents_of(const Call& call) const {
  Sizes found(dims);
  const auto fits = [&](std::int64_t example_dim, std::int64_t dim) {
    if (example_dim < 2) return dim == example_dim;
    const std::size_t i = *extent_of_dim(example_dim);
    const bool is_free =
        std::ranges::any_of(extents[i].factors, [&](std::size_t f) { return variables[f].is_free(); });
    const std::int64_t before = std::exchange(found[i], dim);
    return is_free ? before == 0 || before == dim : dim == example_dim;
  };
  const auto all_fit = [&](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && std::ranges::equal(a.shape(), b.shape(), fits);
  };
  for (std::size_t position = 0; position < contents.size(); ++position) {
    if (!std::ranges::equal(example.list(position), call.list(position), all_fit)) return std::nullopt;
  }
  return found;
}

bool Family::fill(Call& call, Style style, std::optional<std::size_t> only, cases::Random& random) const {
  const std::optional<Sizes> now = extents_of(call);
  if (!now) return false;
  for (std::size_t position = 0; position < contents.size(); ++position) {
    for (std::size_t i = 0; const Contents& wanted : contents[position]) {
      double high = wanted.limits.empty() ? wanted.high : std::numeric_limits<double>::infinity();
      for (const std::size_t limit : wanted.limits)
        high = std::min(high, static_cast<double>((*now)[limit] - wanted.slack));
      Tensor& tensor = call.list(position)[i++];
      const std::optional<Tensor> made = make_tensor(
          wanted, tensor.shape(), high, only.value_or(position) == position ? style : Style{}, random);
      if (!made) return false;
      tensor = *made;
    }
  }
  return true;
}

std::optional<Outputs> try_data(const Golden& golden, const Definition& definition, const Family& family,
                                Call& call, Style style, std::optional<std::size_t> only,
                                cases::Random& random) {
  Call filled = call;
  if (!family.fill(filled, style, only, random)) return std::nullopt;
  try {
    if (definition.prepare) definition.prepare(filled, random.below(1U << 31));
  } catch (const reference::NoVerdict&) {
    return std::nullopt;
  }
  call = std::move(filled);
  std::optional<Outputs> outputs = golden.try_run(widened(call, DType::Float32));
  if (!outputs && golden.precision() == DType::Float64)
    outputs = golden.try_run(widened(call, DType::Float64));
  if (!outputs) return std::nullopt;
  const bool saturates = style.pattern > cases::Pattern::Normal &&
                         !picks_alike(golden, call, *outputs, style.pattern == cases::Pattern::Huge);
  const auto is_finite = [&](DType dtype, const Tensor& output) {
    return is_finite_as(dtype, output, family.gives_infinities);
  };
  if (saturates || !std::ranges::equal(golden.output_dtypes(call, *outputs), *outputs, is_finite))
    return std::nullopt;
  return outputs;
}

}  // namespace npuref::golden
