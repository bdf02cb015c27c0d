#include "npuref/io/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "npuref/io/case_file.h"
#include "npuref/io/forms.h"
#include "npuref/io/raw.h"
#include "npuref/io/tensor_file.h"
#include "npuref/io/tensor_text.h"
#include "npuref/io/text.h"

namespace npuref::io {
namespace {

struct Word {
  std::string_view name;
  std::string_view value;
};

Word split_word(std::string_view word) {
  if (!is_argument(word)) throw Error("it must be NAME=VALUE");
  const std::size_t equals = word.find('=');
  return {word.substr(0, equals), word.substr(equals + 1)};
}

// `type` is empty, a dtype or a whole tensor type; `known` is the type to take if neither it nor the file has
// one.
Tensor read_file(std::string_view name, std::string_view type, const std::filesystem::path& path,
                 const Tensor* known, const FileOpener& open, PaddingNotes* notes) {
  const Bytes bytes = open(path);
  const std::optional<Tensor> typed = parse_typed_file(path, bytes, name);
  if (typed && type.empty()) return *typed;
  const bool has_shape = type.find('[') != std::string_view::npos;
  if (!has_shape && !typed && known == nullptr) {
    throw Error(fmt::format("a raw file needs its type, as in {}=bf16[8,64]@{}", name, path.string()));
  }
  const Tensor wanted = has_shape ? parse_type(type)
                        : type.empty()
                            ? *known
                            : Tensor::placeholder(parse_dtype(type), (typed ? *typed : *known).shape());
  if (typed) return retype(*typed, wanted.dtype(), wanted.shape()).tensor;
  const auto [tensor, form] = retype(parse_raw(bytes, DType::UInt8, {std::ssize(bytes.data)}), wanted.dtype(),
                                     wanted.shape(), notes != nullptr ? Padding::Allowed : Padding::Refused);
  if (notes != nullptr && std::ssize(bytes.data) > std::max(tensor.size(), std::ssize(tensor.bytes()))) {
    notes->push_back(fmt::format("{} was saved {}; it was read as {}", name, form, type_string(tensor)));
  }
  return tensor;
}

Tensor parse_tensor(const Word& word, const Tensor* known, const FileOpener& open, PaddingNotes* notes) {
  const std::size_t mark = word.value.find_first_of("@:");
  const std::string_view type = word.value.substr(0, mark);
  if (mark == std::string_view::npos) {
    const Tensor placeholder = parse_type(type);
    const bool empty = is_concrete(placeholder.shape()) && checked_product(placeholder.shape()) == 0;
    return empty ? Tensor::zeros(placeholder.dtype(), placeholder.shape()) : placeholder;
  }
  const std::string_view rest = word.value.substr(mark + 1);
  if (word.value[mark] == '@') return read_file(word.name, type, rest, known, open, notes);
  return parse_values(parse_type(type), split(rest, ','));
}

const Tensor* replaced_input(const Call& call, std::string_view name) {
  const auto [position, index] = call.member_position(name);
  return index < call.list(position).size() ? &call.list(position)[index] : nullptr;
}

[[noreturn]] void refuse_name(const Signature& signature, std::string_view name) {
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> attributes;
  std::vector<std::string_view> outputs;
  outputs.reserve(signature.outputs.size());
  for (const OutputSpec& output : signature.outputs) outputs.push_back(output.name);
  inputs.reserve(signature.inputs.size());
  attributes.reserve(signature.attributes.size());
  for (const InputSpec& input : signature.inputs) inputs.push_back(input.name);
  for (const AttributeSpec& attribute : signature.attributes) attributes.push_back(attribute.name);
  throw Error(fmt::format(
      "{} has no input or attribute '{}'; its inputs are {}, and its attributes {} (its outputs are {})",
      signature.name, name, fmt::join(inputs, ", "), fmt::join(attributes, ", "), fmt::join(outputs, ", ")));
}

// "[1, 2]", "(1, 2)" or "1,2". JSON has a member that is not finite in quotes.
template <class T>
std::optional<Attribute> parse_list(std::string_view text) {
  text = trim(text);
  if ((text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'))) {
    text = trim(text.substr(1, text.size() - 2));
  }
  if (text.ends_with(',')) text.remove_suffix(1);
  std::vector<T> list;
  for (std::string_view member : split(text, ',')) {
    if (member.size() > 2 && member.starts_with('"') && member.ends_with('"')) {
      member = member.substr(1, member.size() - 2);
    }
    const std::optional<T> number = parse_number<T>(member);
    if (!number) return std::nullopt;
    list.push_back(*number);
  }
  return list;
}

std::optional<Attribute> parse_attribute(AttributeType type, std::string_view text) {
  if (type == AttributeType::String) return std::string(text);
  if (type == AttributeType::IntList) return parse_list<std::int64_t>(text);
  if (type == AttributeType::FloatList) return parse_list<double>(text);
  if (type == AttributeType::Float) return parse_number<double>(text);
  if (same_name(text, "true") || same_name(text, "false")) return same_name(text, "true");
  return parse_number<std::int64_t>(text);
}

}  // namespace

bool is_argument(std::string_view word) {
  const auto end = std::ranges::find_if_not(
      word, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; });
  return end != word.begin() && end != word.end() && *end == '=';
}

Tensor parse_tensor_value(std::string_view name, std::string_view value) {
  return parse_tensor({name, value}, nullptr, map_file, nullptr);
}

void set_attribute_from_text(Call& call, std::string_view name, std::string_view text) {
  const std::optional<std::size_t> position = call.signature().find_attribute(name);
  const AttributeType type = position ? call.signature().attributes[*position].type : AttributeType::String;
  // What does not parse stays text, which the call takes for a dtype's name or refuses.
  call.set_attribute(name, parse_attribute(type, text).value_or(std::string(text)));
}

void apply_arguments(Call& call, std::span<const std::string> words, const FileOpener& open,
                     PaddingNotes* notes) {
  const Signature& signature = call.signature();
  NamedTensors inputs;
  std::set<std::size_t> attributes;
  for (const std::string& text : words) {
    at_place(excerpt(text), [&] {
      const Word word = split_word(text);
      if (const auto attribute = signature.find_attribute(word.name)) {
        if (!attributes.insert(*attribute).second) throw Error("that attribute is given twice");
        set_attribute_from_text(call, word.name, word.value);
        return;
      }
      if (!signature.find_input(word.name.substr(0, word.name.find('.')))) refuse_name(signature, word.name);
      inputs.push_back(
          {std::string(word.name), parse_tensor(word, replaced_input(call, word.name), open, notes)});
    });
  }
  call.bind_inputs(inputs);
}

NamedTensors read_output_arguments(const Signature& signature, const NamedTensors& types,
                                   std::span<const std::string> words, PaddingNotes* notes) {
  NamedTensors outputs;
  for (const std::string& text : words) {
    at_place(excerpt(text), [&] {
      const Word word = split_word(text);
      const Tensor* type = find_tensor(types, signature.outputs[output_position(signature, word.name)].name);
      if (type == nullptr) return add_output(outputs, signature, word.name, {});
      Tensor tensor = word.value.starts_with('@') ? read_output_file(word.value.substr(1), word.name, *type)
                                                  : parse_tensor(word, type, map_file, notes);
      if (!tensor.has_data())
        throw Error(fmt::format("it has no values; give a file, as in {}=@FILE", word.name));
      add_output(outputs, signature, word.name, std::move(tensor));
    });
  }
  return outputs;
}

}  // namespace npuref::io
