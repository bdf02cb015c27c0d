#include "npuref/io/case_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "npuref/io/arguments.h"
#include "npuref/io/forms.h"
#include "npuref/io/json.h"
#include "npuref/io/tensor_text.h"
#include "npuref/io/text.h"

namespace npuref::io {
namespace {

using nlohmann::json;

constexpr std::string_view kExpectedPrefix = "expected.";
// Inference tells the type of an output that is stored as bytes, but an input must say its own.
constexpr const char* kTypePrefix = "type.";

std::optional<std::string> take(Metadata& metadata, const std::string& key) {
  auto node = metadata.extract(key);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

// JSON has no infinity or NaN, so those are strings.
json real_to_json(double value) { return std::isfinite(value) ? json(value) : json(fmt::to_string(value)); }

std::string attribute_to_json(const Attribute& value) {
  if (const auto* real = std::get_if<double>(&value)) return to_json_text(real_to_json(*real));
  if (const auto* text = std::get_if<std::string>(&value)) return to_json_text(*text);
  const auto* reals = std::get_if<std::vector<double>>(&value);
  if (reals == nullptr) return to_string(value);
  json list = json::array();
  for (const double real : *reals) list.push_back(real_to_json(real));
  return to_json_text(list);
}

// Other metadata is the user's own, unless it reads like a setting that we would then leave at its default.
void refuse_stray_attributes(const CaseFile& file) {
  for (const auto& [key, value] : file.metadata) {
    if (same_name(key, "attrs") || same_name(key, "attr") || same_name(key, "attributes") ||
        file.call.signature().find_attribute(key)) {
      throw Error(fmt::format("metadata {} would not be read; attributes go in one JSON object under 'attrs'",
                              excerpt(key)));
    }
  }
}

}  // namespace

void add_output(NamedTensors& outputs, const Signature& signature, std::string_view name, Tensor tensor) {
  const std::string_view known = signature.outputs[output_position(signature, name)].name;
  if (find_tensor(outputs, known) != nullptr) {
    throw Error(fmt::format("{}: output {} is given twice", signature.name, known));
  }
  outputs.push_back({std::string(known), std::move(tensor)});
}

std::string attributes_to_json(const Call& call) {
  std::vector<std::string> members;
  for (std::size_t position = 0; const AttributeSpec& spec : call.signature().attributes) {
    const Attribute& value = call.attribute(position++);
    if (value.index() != 0) members.push_back(fmt::format("\"{}\": {}", spec.name, attribute_to_json(value)));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

void set_attributes_from_json(Call& call, std::string_view text) {
  const json object = parse_json_object(text, 2);
  std::vector<std::string_view> seen;
  for (auto member = object.begin(); member != object.end(); ++member) {
    const std::string& name = member.key();
    if (member->is_null()) {
      call.set_attribute(name, {});
    } else if (member->is_boolean()) {
      call.set_attribute(name, member->get<bool>());
    } else {
      set_attribute_from_text(call, name,
                              member->is_string() ? member->get<std::string>() : to_json_text(*member));
    }
    const std::string_view known = call.signature().attributes[*call.signature().find_attribute(name)].name;
    if (std::ranges::count(seen, known) > 0) throw Error(fmt::format("attribute {} is given twice", known));
    seen.push_back(known);
  }
}

CaseFile to_case(TensorFile file, const OperatorLookup& lookup) {
  const std::optional<std::string> op = take(file.metadata, "op");
  if (!op) throw Error("it is not a case file: its metadata has no 'op'");
  CaseFile result{Call(lookup(*op))};
  const std::optional<std::string> attributes = take(file.metadata, "attrs");
  if (attributes) {
    at_place("metadata 'attrs'", [&] { set_attributes_from_json(result.call, *attributes); });
  }
  if (const auto soc = take(file.metadata, "soc")) result.call.set_soc(parse_soc(*soc));
  result.metadata = std::move(file.metadata);
  if (!attributes) refuse_stray_attributes(result);

  NamedTensors inputs;
  for (NamedTensor& entry : file.tensors) {
    if (entry.name.starts_with(kEarlierPrefix)) continue;
    if (entry.name.starts_with(kExpectedPrefix)) {
      add_output(result.expected, result.call.signature(), entry.name.substr(kExpectedPrefix.size()),
                 entry.tensor);
      continue;
    }
    if (const auto text = take(result.metadata, kTypePrefix + entry.name)) {
      const Tensor type = parse_type(*text);
      entry.tensor =
          at_place(entry.name, [&] { return retype(entry.tensor, type.dtype(), type.shape()).tensor; });
    }
    inputs.push_back(std::move(entry));
  }
  result.call.bind_inputs(inputs);
  return result;
}

CaseFile read_case(const std::filesystem::path& path, const OperatorLookup& lookup) {
  TensorFile file = read_safetensors(path);
  return at_place(path.string(), [&] { return to_case(std::move(file), lookup); });
}

void write_case(const std::filesystem::path& path, const Call& call, const NamedTensors& expected,
                Metadata metadata) {
  metadata["op"] = call.signature().name;
  metadata["attrs"] = attributes_to_json(call);
  metadata["soc"] = to_string(call.soc());
  TensorFile file{call.named_inputs(), std::move(metadata)};
  for (const auto& [name, tensor] : file.tensors) {
    if (!can_store_type(tensor)) file.metadata[kTypePrefix + name] = type_string(tensor);
  }
  for (const auto& [name, tensor] : expected)
    file.tensors.push_back({std::string(kExpectedPrefix) + name, tensor});
  write_safetensors(path, file);
}

NamedTensors read_outputs(const std::filesystem::path& path) { return read_safetensors(path).tensors; }

void write_outputs(const std::filesystem::path& path, const NamedTensors& outputs) {
  write_safetensors(path, {outputs, {}});
}

}  // namespace npuref::io
