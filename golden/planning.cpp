#include "npuref/golden/planning.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace npuref::golden {
namespace {

using Texts = std::vector<std::string>;

// The first dim that a free variable decides. It is counted from the end, as ranks may differ between
// examples.
struct Place {
  std::size_t variable;
  std::size_t input;
  std::int64_t axis;
  std::string name;  // as a Domain has it
};

std::vector<Place> places_of(const Family& family) {
  std::vector<Place> places;
  for_each_input(family.example, [&](std::size_t position, const Tensor& input) {
    if (&input != &family.example.list(position).front()) return;
    for (std::int64_t axis = -1; axis >= -std::ssize(input.shape()); --axis) {
      const std::optional<std::size_t> i = family.extent_of_dim(input.shape().end()[axis]);
      if (!i || !family.variables[*i].is_free() || std::ranges::count(places, *i, &Place::variable) > 0)
        continue;
      places.push_back({*i, position, axis,
                        fmt::format("{}[{}]", family.example.signature().inputs[position].name, axis)});
    }
  });
  return places;
}

// Past 4096, where kernels take another path, if the golden's work allows.
std::optional<std::int64_t> long_size(const Family& family, const Place& place) {
  const Variable& variable = family.variables[place.variable];
  const std::int64_t longest = variable.longest * family.extents[place.variable].example / variable.example;
  for (const std::int64_t size : {4097, 257}) {
    if (longest >= size + variable.step) return size;
  }
  return std::nullopt;
}

// Empty for a value that a condition cannot spell.
std::string attribute_condition(const Call& call, std::size_t position) {
  const Attribute& value = call.attribute(position);
  const auto* text = std::get_if<std::string>(&value);
  const auto* real = std::get_if<double>(&value);
  const bool spelt = value.index() != 0 &&
                     (text == nullptr || text->find_first_of(" ,[]") == std::string::npos) &&
                     (real == nullptr || std::isfinite(static_cast<float>(*real)));
  return spelt ? call.signature().attributes[position].name + "=" + to_string(value) : "";
}

std::string input_condition(const Call& call, std::size_t position) {
  const std::string& name = call.signature().inputs[position].name;
  if (call.list(position).empty()) return name + "=none";
  const Tensor& input = call.list(position).front();
  // A condition on a dtype alone is met by an absent input too.
  const bool optional = call.signature().inputs[position].arity == Arity::Optional;
  return fmt::format("{0}={1} {0}.rank={2}{3}", name, to_string(input.dtype()), input.shape().size(),
                     optional ? " " + name + "=given" : "");
}

std::string example_conditions(const Call& call) {
  Texts words;
  for (std::size_t position = 0; position < call.signature().inputs.size(); ++position) {
    words.push_back(input_condition(call, position));
    if (call.list(position).empty()) continue;
    for (std::size_t axis = 0; const std::int64_t dim : call.list(position).front().shape())
      words.push_back(fmt::format("{}[{}]={}", call.signature().inputs[position].name, axis++, dim));
  }
  for (std::size_t position = 0; position < call.signature().attributes.size(); ++position)
    words.push_back(attribute_condition(call, position));
  std::erase(words, "");
  return fmt::format("{}", fmt::join(words, " "));
}

std::string describe_dim(const Family& family, std::int64_t dim) {
  if (dim < 2) return std::to_string(dim);
  const Extent& extent = family.extents[*family.extent_of_dim(dim)];
  std::int64_t constant = 1;
  Texts factors;
  for (const std::size_t i : extent.factors) {
    const Variable& variable = family.variables[i];
    constant *= variable.is_free() ? variable.step : variable.example;
    const auto earlier = std::count_if(family.variables.begin(), family.variables.begin() + i,
                                       std::mem_fn(&Variable::is_free));
    if (variable.is_free()) factors.emplace_back(1, static_cast<char>('A' + earlier % 26));
  }
  if (factors.empty()) return std::to_string(dim);
  if (constant > 1) factors.insert(factors.begin(), std::to_string(constant));
  return fmt::format("{}{}", fmt::join(factors, "*"),
                     extent.offset > 0 ? fmt::format("+{}", extent.offset) : "");
}

}  // namespace

cases::Plan plan_for(const std::vector<Family>& families) {
  cases::Plan plan;
  for (const Family& family : families) plan.ordinary.push_back(example_conditions(family.example));
  const auto add_choice = [&](Texts alternatives) {
    std::erase(alternatives, "");
    Texts unique;
    for (const std::string& text : alternatives) {
      if (std::ranges::count(unique, text) == 0) unique.push_back(text);
    }
    if (unique.size() > 1) plan.choices.push_back(std::move(unique));
  };
  const auto add_choices = [&](std::size_t count, auto condition) {
    for (std::size_t position = 0; position < count; ++position) {
      Texts alternatives;
      for (const Family& family : families) alternatives.push_back(condition(family.example, position));
      add_choice(std::move(alternatives));
    }
  };
  const Signature& signature = families.front().example.signature();
  add_choices(signature.inputs.size(), input_condition);
  add_choices(signature.attributes.size(), attribute_condition);

  const std::vector<Place> places = places_of(families.front());
  Texts sizes = {"@size=..4096"};
  for (const Place& place : places) {
    if (const auto size = long_size(families.front(), place))
      sizes.push_back(fmt::format("{}={}..", place.name, *size));
  }
  if (places.size() > 1 && long_size(families.front(), places[0]) == 4097)
    sizes.push_back(fmt::format("{}=1024.. {}=65..", places[0].name, places[1].name));
  if (!places.empty()) {
    const std::string& width = places[0].name;
    plan.choices.push_back({width + "=%64", width + "=%16+8", width + "=%2+1"});
  }
  plan.choices.push_back(std::move(sizes));
  return plan;
}

std::vector<cases::EdgeClass> edge_classes(const Family& family) {
  std::vector<cases::EdgeClass> edges;
  for (const Place& place : places_of(family)) {
    const Variable& variable = family.variables[place.variable];
    const auto add = [&](std::string_view what, const std::function<bool(std::int64_t)>& holds) {
      edges.push_back(
          {fmt::format("{} is {}", place.name, what), [place, holds](const cases::Recipe& recipe) {
             const std::vector<Tensor>& given = recipe.call.list(place.input);
             return !given.empty() && std::ssize(given[0].shape()) >= -place.axis &&
                    holds(given[0].shape().end()[place.axis]);
           }});
    };
    if (variable.low == 1) add("1", [](std::int64_t dim) { return dim == 1; });
    if (variable.longest < 130) continue;
    add("a multiple of 32", [](std::int64_t dim) { return dim % 32 == 0; });
    if (variable.step % 32 != 0)
      add("past 32, with a tail", [](std::int64_t dim) { return dim > 32 && dim % 32 != 0; });
    add("past 128", [](std::int64_t dim) { return dim > 128; });
    if (variable.longest > 2048) add("past 2048", [](std::int64_t dim) { return dim > 2048; });
  }
  return edges;
}

void describe(const std::vector<Family>& families, Signature& signature) {
  Texts limits;
  if (std::ranges::all_of(
          families, [](const Family& f) { return std::ranges::none_of(f.variables, &Variable::is_free); }))
    limits.emplace_back("every case has an example's shapes");
  for (std::size_t position = 0; position < signature.inputs.size(); ++position) {
    InputSpec& input = signature.inputs[position];
    Texts shapes;
    bool varies = input.shapes_outputs;
    for (const Family& family : families) {
      if (family.example.list(position).empty()) continue;
      Texts dims;
      for (const std::int64_t dim : family.example.list(position).front().shape())
        dims.push_back(describe_dim(family, dim));
      const std::string shape = fmt::format("[{}]", fmt::join(dims, ", "));
      if (std::ranges::count(shapes, shape) == 0) shapes.push_back(shape);
      varies |= family.contents[position].front().kind != Contents::Kind::Example;
    }
    if (input.shape.empty()) input.shape = fmt::format("{}", fmt::join(shapes, " or "));
    if (!varies && !shapes.empty()) limits.push_back(input.name + " keeps its example's values");
  }
  if (limits.empty()) return;
  signature.summary += fmt::format("{}The golden took nothing else, so {}.",
                                   signature.summary.empty() ? "" : " ", fmt::join(limits, ", and "));
}

}  // namespace npuref::golden
