#include "npuref/properties/shapes/interface.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "npuref/properties/shapes/cann_names.h"

namespace npuref::shape_check {
namespace {

using Params = std::vector<ParamDecl>;

// What a chip does not restate of a parameter's dtypes, formats and dependency stays as it was.
Params overridden(Params params, const Params& overrides) {
  for (const ParamDecl& change : overrides) {
    const auto same = std::ranges::find(params, change.name, &ParamDecl::name);
    if (same == params.end()) {
      params.push_back(change);
      continue;
    }
    const ParamDecl general = std::exchange(*same, change);
    if (change.dtypes.empty())
      std::tie(same->dtypes, same->free_dtypes) = std::tie(general.dtypes, general.free_dtypes);
    if (change.formats.empty()) same->formats = general.formats;
    if (!change.value_dependent) same->always_constant |= general.always_constant;
    same->value_dependent |= general.value_dependent;
  }
  return params;
}

Allowed allowed_in_column(const ParamDecl& param, std::size_t column) {
  const auto entry = [&](const std::vector<std::int32_t>& list) {
    return list[std::min(column, list.size() - 1)];
  };
  Allowed allowed{param.dtypes, param.formats.empty() ? kFormatNd : entry(param.formats)};
  if (!param.free_dtypes && !param.dtypes.empty()) allowed.dtypes = {entry(param.dtypes)};
  if (!is_origin_format(allowed.format)) allowed.format = kFormatNd;
  return allowed;
}

// One column of a chip's parameters, laid out as `wanted` is.
std::vector<Allowed> column_of(const Params& chip, const Params& wanted, std::size_t column) {
  std::vector<Allowed> result;
  for (const ParamDecl& param : wanted) {
    const auto same = std::ranges::find(chip, param.name, &ParamDecl::name);
    result.push_back(same == chip.end() ? Allowed{{}, kFormatNd} : allowed_in_column(*same, column));
  }
  return result;
}

void add_combinations(const cann::Definition& definition, const cann::Chip& chip, Interface& op) {
  const Params inputs = overridden(definition.inputs, chip.inputs);
  const Params outputs = overridden(definition.outputs, chip.outputs);
  std::size_t columns = 1;
  for (const Params* params : {&inputs, &outputs}) {
    for (const ParamDecl& param : *params)
      columns = std::max(columns, param.free_dtypes ? 0 : param.dtypes.size());
  }
  for (std::size_t column = 0; column < columns; ++column) {
    op.combinations.push_back({column_of(inputs, op.inputs, column), column_of(outputs, op.outputs, column)});
  }
}

// A graph node is built from the prototype, which sometimes declares more than the definition does.
template <class T>
void add_surplus(std::vector<T>& declared, const std::vector<T>& prototype) {
  for (std::size_t i = declared.size(); i < prototype.size(); ++i) {
    // Where the two differ in order, a case must still be able to name each place.
    const bool is_taken = std::ranges::count(declared, prototype[i].name, &T::name) > 0;
    declared.push_back(prototype[i]);
    if (is_taken) declared.back().name += "_of_prototype";
  }
}

void apply_registration(Interface& op) {
  for (std::size_t i = 0; i < std::min<std::size_t>(op.inputs.size(), 64); ++i) {
    if ((op.registration.data_dependencies >> i & 1) != 0) op.inputs[i].value_dependent = true;
  }
  for (std::size_t i = 0; i < std::min<std::size_t>(op.outputs.size(), 64); ++i) {
    if ((op.registration.sized_by_kernel >> i & 1) != 0) op.outputs[i].sized_by_kernel = true;
  }
  std::ranges::copy(op.registration.private_attrs, std::back_inserter(op.attrs));
}

const cann::Definition* find_definition(const cann::Catalog& catalog, const std::string& name,
                                        bool prototype) {
  const auto found = std::ranges::find_if(catalog.definitions, [&](const cann::Definition& definition) {
    return definition.prototype == prototype && same_name(definition.name, name);
  });
  return found == catalog.definitions.end() ? nullptr : &*found;
}

AttrDecl declare(const AttributeSpec& spec) {
  AttrDecl attr{.name = std::string(spec.name),
                .required = spec.required,
                .has_default = spec.default_value.index() != 0};
  if (spec.type == AttributeType::Float) attr.value.kind = AttrKind::kFloat;
  if (spec.type == AttributeType::String) attr.value.kind = AttrKind::kString;
  if (spec.type == AttributeType::Bool) attr.value.kind = AttrKind::kBool;
  if (spec.type == AttributeType::IntList) attr.value.kind = AttrKind::kListInt;
  if (spec.type == AttributeType::FloatList) attr.value.kind = AttrKind::kListFloat;
  assign(attr.value, spec.default_value);
  return attr;
}

ParamDecl declare(const InputSpec& spec) {
  ParamDecl param{.name = std::string(spec.name), .value_dependent = spec.shapes_outputs};
  // CANN's names end in "Optional" where the definition lets an input be left out, needed or not.
  if (spec.arity == Arity::Optional || spec.name.ends_with("Optional")) param.presence = Presence::kOptional;
  if (spec.arity == Arity::List) param.presence = Presence::kDynamic;
  for (const DType dtype : spec.dtypes) param.dtypes.push_back(static_cast<std::int32_t>(dtype));
  param.free_dtypes = true;
  return param;
}

std::optional<Interface> declared_interface(const cann::Catalog& catalog,
                                            const cann::Registration& registration, const std::string& soc) {
  const cann::Definition* prototype = find_definition(catalog, registration.name, true);
  const cann::Definition* found = find_definition(catalog, registration.name, false);
  // A lone function and the definition beside it belong together, even if one misspells the name.
  const bool lone = catalog.registrations.size() == 1 && !catalog.definitions.empty();
  if (found == nullptr && prototype == nullptr && lone) found = &catalog.definitions[0];
  if (found == nullptr && prototype == nullptr) return std::nullopt;
  cann::Definition definition = found != nullptr ? *found : *prototype;
  // A definition for the AI CPU alone is looked up by name; only the prototype gives attributes their order.
  if (definition.chips.empty() && prototype != nullptr) definition.attrs = prototype->attrs;
  if (definition.chips.empty()) definition.chips.push_back({.soc = "ascend950"});
  std::ranges::stable_partition(definition.chips, [&](const cann::Chip& chip) { return chip.soc == soc; });
  const cann::Chip& chip = definition.chips[0];

  Interface op{
      .registration = registration,
      .declared_as = definition.name,
      .inputs = overridden(definition.inputs, chip.inputs),
      .outputs = overridden(definition.outputs, chip.outputs),
      .attrs = definition.attrs,
      .soc = soc.empty() ? chip.soc : soc,
      .dynamic_shape = chip.dynamic_shape != cann::Support::kOff,
      .dynamic_rank = chip.dynamic_shape != cann::Support::kOff && chip.dynamic_rank != cann::Support::kOff};
  if (prototype != nullptr) {
    add_surplus(op.inputs, prototype->inputs);
    add_surplus(op.outputs, prototype->outputs);
    add_surplus(op.attrs, prototype->attrs);
  }
  for (const cann::Chip& each : definition.chips) {
    add_combinations(definition, each, op);
    if (&each == &chip) op.own_combinations = op.combinations.size();
  }
  apply_registration(op);
  return op;
}

Interface known_interface(const Operator& known, const cann::Registration& registration, Soc soc) {
  const Signature& signature = known.signature;
  Interface op{.registration = registration,
               .known = &known,
               .declared_as = std::string(signature.name),
               .soc = std::string(to_string(soc == Soc::Any ? signature.chips[0] : soc))};
  for (const InputSpec& input : signature.inputs) {
    if (!input.cpu_only) op.inputs.push_back(declare(input));
  }
  for (const OutputSpec& output : signature.outputs) {
    if (!output.cpu_only) op.outputs.push_back({.name = std::string(output.name)});
  }
  for (const AttributeSpec& attribute : signature.attributes) op.attrs.push_back(declare(attribute));
  add_combinations({.inputs = op.inputs}, {}, op);
  op.own_combinations = 1;
  apply_registration(op);
  return op;
}

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string padded = "_" + snake_case(name) + "_";
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return padded.find(word) != std::string::npos; });
}

}  // namespace

void assign(cann::AttrValue& to, const Attribute& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) to.ints = {*integer};
  if (const auto* flag = std::get_if<bool>(&value)) to.ints = {*flag ? 1 : 0};
  if (const auto* real = std::get_if<double>(&value)) to.floats = {static_cast<float>(*real)};
  if (const auto* text = std::get_if<std::string>(&value)) to.strings = {*text};
  if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&value)) to.ints = *integers;
  if (const auto* reals = std::get_if<std::vector<double>>(&value))
    to.floats.assign(reals->begin(), reals->end());
}

bool Allowed::admits(std::int32_t dtype) const {
  return dtypes.empty() || std::ranges::count(dtypes, dtype) > 0;
}

std::optional<std::size_t> Interface::followed_input(const ParamDecl& param) const {
  for (std::size_t i = 0; i < inputs.size() && !param.dtype_follows.empty(); ++i) {
    if (inputs[i].name == param.dtype_follows || inputs[i].dtype_follows == param.dtype_follows) return i;
  }
  return std::nullopt;
}

std::vector<std::int32_t> Interface::output_dtypes() const {
  std::vector<std::int32_t> dtypes;
  for (const ParamDecl& output : outputs) std::ranges::copy(output.dtypes, std::back_inserter(dtypes));
  std::ranges::sort(dtypes);
  dtypes.erase(std::unique(dtypes.begin(), dtypes.end()), dtypes.end());
  return dtypes;
}

std::optional<Interface> interface_of(const cann::Catalog& catalog, const cann::Registration& registration,
                                      Soc soc, const Operator* known) {
  if (known != nullptr) return known_interface(*known, registration, soc);
  return declared_interface(catalog, registration, soc == Soc::Any ? "" : std::string(to_string(soc)));
}

bool names_axis(std::string_view name) {
  if (has_word(name, {"keep", "embed", "head", "hidden", "feature", "rope", "model"})) return false;
  return has_word(name, {"axis", "axes", "_perm", "_dimension"}) || snake_case(name).ends_with("dim") ||
         same_name(name, "dims");
}

bool names_dtype(std::string_view name) {
  return has_word(name, {"dtype", "dst_type", "out_type", "output_type", "_out_idx"});
}

}  // namespace npuref::shape_check
