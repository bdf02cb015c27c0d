#include "npuref/core/call.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <map>

#include "npuref/core/error.h"
#include "npuref/core/operator.h"

namespace npuref {
namespace {

template <class Spec>
Error unknown_name(const Signature& signature, std::string_view kind, std::string_view name,
                   const std::vector<Spec>& specs) {
  std::vector<std::string_view> names;
  names.reserve(specs.size());
  for (const Spec& spec : specs) names.push_back(spec.name);
  return Error{fmt::format("{}: there is no {} '{}'; the {}s are {}", signature.name, kind, name, kind,
                           fmt::join(names, ", "))};
}

// The 3 of "go.3".
std::size_t member_index(const Signature& signature, const InputSpec& input, std::string_view name) {
  const std::size_t dot = name.find('.');
  if (input.arity != Arity::List) {
    if (dot == std::string_view::npos) return 0;
    throw Error(fmt::format("{}: '{}' is numbered, but {} is not a list", signature.name, name, input.name));
  }
  std::size_t index = kMaxListLength;
  const char* end = name.data() + name.size();
  if (dot == std::string_view::npos || std::from_chars(name.data() + dot + 1, end, index).ptr != end ||
      index >= kMaxListLength) {
    throw Error(
        fmt::format("{0}: '{1}' is not a member of the list {2}; name them {2}.0, {2}.1, up to {2}.{3}",
                    signature.name, name, input.name, kMaxListLength - 1));
  }
  return index;
}

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;

// Converts the value where that loses nothing.
Attribute converted(AttributeType type, Attribute value) {
  if (const auto* flag = std::get_if<bool>(&value); flag && type == AttributeType::Int)
    return std::int64_t{*flag};
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    if (type == AttributeType::Float) return static_cast<double>(*integer);
    if (type == AttributeType::Bool && (*integer == 0 || *integer == 1)) return *integer == 1;
  }
  if (const auto* integers = std::get_if<Integers>(&value); integers && type == AttributeType::FloatList) {
    return Reals(integers->begin(), integers->end());
  }
  if (const auto* text = std::get_if<std::string>(&value); text && type == AttributeType::DType) {
    if (const auto dtype = find_dtype(*text)) return static_cast<std::int64_t>(*dtype);
  }
  return value;
}

template <class List>
bool is_short_list(const Attribute& value) {
  const auto* list = std::get_if<List>(&value);
  return list != nullptr && list->size() <= kMaxAttributeLength;
}

bool has_type(const Attribute& value, AttributeType type) {
  switch (type) {
    case AttributeType::Float: return std::holds_alternative<double>(value);
    case AttributeType::String: return std::holds_alternative<std::string>(value);
    case AttributeType::Bool: return std::holds_alternative<bool>(value);
    case AttributeType::IntList: return is_short_list<Integers>(value);
    case AttributeType::FloatList: return is_short_list<Reals>(value);
    default: return std::holds_alternative<std::int64_t>(value);
  }
}

std::string describe(AttributeType type) {
  switch (type) {
    case AttributeType::Int: return "a 64-bit integer";
    case AttributeType::Float: return "a number";
    case AttributeType::String: return "a string";
    case AttributeType::Bool: return "true or false";
    case AttributeType::IntList: return fmt::format("a list of at most {} integers", kMaxAttributeLength);
    case AttributeType::FloatList: return fmt::format("a list of at most {} numbers", kMaxAttributeLength);
    default: return "a dtype's name or CANN number";
  }
}

}  // namespace

Call::Call(const Operator& op) : op_(&op), signature_(&op.signature), inputs_(op.signature.inputs.size()) {
  attributes_.reserve(op.signature.attributes.size());
  for (const AttributeSpec& spec : op.signature.attributes) attributes_.push_back(spec.default_value);
}

std::size_t Call::input_position(std::string_view name) const {
  if (const auto position = signature_->find_input(name)) return *position;
  throw unknown_name(*signature_, "input", name, signature_->inputs);
}

std::size_t Call::attribute_position(std::string_view name) const {
  if (const auto position = signature_->find_attribute(name)) return *position;
  throw unknown_name(*signature_, "attribute", name, signature_->attributes);
}

const Tensor& Call::input(std::string_view name) const {
  const std::vector<Tensor>& given = list(name);
  if (given.empty())
    throw InvalidInput(signature_->name, "required", fmt::format("input {} is missing", name));
  return given.front();
}

Call& Call::set_input(std::string_view name, Tensor tensor) {
  std::vector<Tensor>& given = list(name);
  given.clear();
  given.push_back(std::move(tensor));
  return *this;
}

std::pair<std::size_t, std::size_t> Call::member_position(std::string_view name) const {
  const std::size_t position = input_position(name.substr(0, name.find('.')));
  return {position, member_index(*signature_, signature_->inputs[position], name)};
}

Call& Call::bind_inputs(const NamedTensors& tensors) {
  std::map<std::pair<std::size_t, std::size_t>, const Tensor*> ordered;
  for (const auto& [name, tensor] : tensors) {
    if (!ordered.emplace(member_position(name), &tensor).second) {
      throw Error(fmt::format("{}: input {} is given twice", signature_->name, name));
    }
  }
  for (const auto& [place, tensor] : ordered) {
    const auto [position, index] = place;
    std::vector<Tensor>& given = inputs_[position];
    if (index > given.size()) {
      const InputSpec& input = signature_->inputs[position];
      throw InvalidInput(signature_->name, "list_numbering",
                         fmt::format("{} is given but {} is not; a list's numbers must have no gap",
                                     member_name(input, index), member_name(input, given.size())));
    }
    given.resize(std::max(given.size(), index + 1));
    given[index] = *tensor;
  }
  return *this;
}

NamedTensors Call::named_inputs() const {
  NamedTensors named;
  for (std::size_t position = 0; position < inputs_.size(); ++position) {
    for (std::size_t index = 0; index < inputs_[position].size(); ++index) {
      named.push_back({member_name(signature_->inputs[position], index), inputs_[position][index]});
    }
  }
  return named;
}

Call& Call::set_attribute(std::size_t position, Attribute value) {
  const AttributeSpec& spec = signature_->attributes[position];
  value = converted(spec.type, std::move(value));
  if (value.index() != 0 && !has_type(value, spec.type)) {
    throw Error(fmt::format("{}: {} is '{:.200}'; it must be {}", signature_->name, spec.name,
                            to_string(value), describe(spec.type)));
  }
  attributes_[position] = value.index() == 0 ? Attribute(spec.default_value) : std::move(value);
  return *this;
}

std::size_t output_position(const Signature& signature, std::string_view name) {
  if (const auto position = signature.find_output(name)) return *position;
  throw unknown_name(signature, "output", name, signature.outputs);
}

std::string member_name(const InputSpec& input, std::size_t index) {
  return input.arity == Arity::List ? fmt::format("{}.{}", input.name, index) : std::string(input.name);
}

std::int64_t input_elements(const Call& call) {
  std::int64_t count = 0;
  for (std::size_t position = 0; position < call.signature().inputs.size(); ++position) {
    for (const Tensor& tensor : call.list(position)) count += tensor.size();
  }
  return count;
}

std::vector<std::string> to_arguments(const Call& call) {
  const Signature& signature = call.signature();
  std::vector<std::string> words;
  for (std::size_t position = 0; position < signature.inputs.size(); ++position) {
    const InputSpec& input = signature.inputs[position];
    for (std::size_t index = 0; const Tensor& tensor : call.list(position)) {
      words.push_back(member_name(input, index++) + "=" + type_string(tensor));
      if (input.shapes_outputs && tensor.dtype() == DType::Int64 && !tensor.bytes().empty()) {
        words.back() += fmt::format(":{}", fmt::join(tensor.as<std::int64_t>(), ","));
      }
    }
  }
  for (std::size_t position = 0; position < signature.attributes.size(); ++position) {
    if (call.attribute(position).index() == 0) continue;
    words.push_back(
        fmt::format("{}={}", signature.attributes[position].name, to_string(call.attribute(position))));
  }
  return words;
}

}  // namespace npuref
