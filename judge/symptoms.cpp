#include "npuref/judge/symptoms.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/cases/recipe.h"

namespace npuref::verify {
namespace {

using Kind = Trait::Kind;

std::string in_words(const AttributeSpec& spec, const Attribute& value) {
  if (value.index() == 0) return "unset";
  for (const DType dtype : all_dtypes()) {
    if (spec.type == AttributeType::DType && value == Attribute(static_cast<std::int64_t>(dtype)))
      return std::string(to_string(dtype));
  }
  return npuref::to_string(value);
}

void add_own_traits(Traits& traits, const Call& call) {
  const cases::Recipes& recipes = *call.op().cases;
  for (const cases::Quantity& quantity : recipes.plan.quantities) {
    const Attribute value = quantity.of(call);
    const auto* size = std::get_if<std::int64_t>(&value);
    traits.push_back(size != nullptr ? Trait{Kind::Size, quantity.name, "", *size}
                                     : Trait{Kind::Word, quantity.name, npuref::to_string(value)});
  }
  const cases::Recipe recipe{call};
  for (const cases::EdgeClass& edge : recipes.edges) {
    traits.push_back({Kind::Flag, edge.name, edge.contains(recipe) ? "in" : "outside"});
  }
}

}  // namespace

void add_dims(Traits& traits, const std::string& operand, const Shape& shape) {
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    traits.push_back({Kind::Size, fmt::format("dim {} of {}", axis, operand), "", shape[axis]});
  }
  if (!shape.empty()) traits.push_back({Kind::Size, "the last dim of " + operand, "", shape.back()});
  if (shape.size() > 2) {
    traits.push_back({Kind::Size, "the row count of " + operand, "",
                      element_count(std::span(shape).first(shape.size() - 1))});
  }
  if (shape.size() > 1)
    traits.push_back({Kind::Size, "the element count of " + operand, "", element_count(shape)});
}

Traits traits_of(const Call& call) {
  const Signature& signature = call.signature();
  Traits traits;
  Traits dims;
  for (std::size_t position = 0; const InputSpec& spec : signature.inputs) {
    const std::vector<Tensor>& given = call.list(position++);
    traits.push_back(
        {Kind::Word, spec.name, std::string(given.empty() ? "absent" : to_string(given[0].dtype()))});
    if (given.empty()) continue;
    const Shape& shape = given[0].shape();
    if (spec.arity == Arity::List)
      dims.push_back({Kind::Size, "the length of " + spec.name, "", std::ssize(given)});
    dims.push_back({Kind::Word, "the rank of " + spec.name, std::to_string(shape.size())});
    add_dims(dims, spec.name, shape);
  }
  for (std::size_t position = 0; const AttributeSpec& spec : signature.attributes) {
    const Attribute& value = call.attribute(position++);
    traits.push_back({Kind::Word, spec.name, in_words(spec, value)});
    const auto* size = std::get_if<std::int64_t>(&value);
    if (size != nullptr && spec.type == AttributeType::Int)
      dims.push_back({Kind::Size, spec.name, "", *size});
  }
  traits.push_back({Kind::Word, "the chip", std::string(to_string(call.soc()))});
  if (call.op().cases) add_own_traits(traits, call);
  traits.insert(traits.end(), dims.begin(), dims.end());
  std::ranges::stable_partition(traits, [](const Trait& trait) { return trait.kind != Kind::Flag; });
  return traits;
}

Symptoms symptoms_of(const Call& call) { return {call.op().name(), traits_of(call), input_elements(call)}; }

}  // namespace npuref::verify
