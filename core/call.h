#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/signature.h"
#include "npuref/core/tensor.h"

namespace npuref {

inline constexpr std::size_t kMaxListLength = 65536;
inline constexpr std::size_t kMaxAttributeLength = 1000;

struct Operator;

// One use of an operator: its inputs and attributes, by position in its signature. Nothing here says that
// they are valid; that is inference's job. Setters throw Error for an unknown name or a value of the wrong
// kind.
class Call {
 public:
  // No inputs, and every attribute at its default. `op` must outlive the call.
  explicit Call(const Operator& op);
  explicit Call(Operator&&) = delete;

  const Operator& op() const { return *op_; }
  const Signature& signature() const { return *signature_; }

  // The tensors given for an input: none or one, or a list's members.
  const std::vector<Tensor>& list(std::size_t position) const { return inputs_[position]; }
  std::vector<Tensor>& list(std::size_t position) { return inputs_[position]; }
  const std::vector<Tensor>& list(std::string_view name) const { return inputs_[input_position(name)]; }
  std::vector<Tensor>& list(std::string_view name) { return inputs_[input_position(name)]; }

  bool has_input(std::string_view name) const { return !list(name).empty(); }
  const Tensor& input(std::string_view name) const;
  Call& set_input(std::string_view name, Tensor tensor);

  // Takes inputs as files name them, with list members as "go.0", "go.1" in any order, in place of any
  // already given under those names. Refuses a repeated name and a gap in the numbering.
  Call& bind_inputs(const NamedTensors& tensors);
  // The input's position and the member's index that such a name stands for.
  std::pair<std::size_t, std::size_t> member_position(std::string_view name) const;
  // The inputs under such names, in signature order.
  NamedTensors named_inputs() const;

  const Attribute& attribute(std::size_t position) const { return attributes_[position]; }
  const Attribute& attribute(std::string_view name) const { return attributes_[attribute_position(name)]; }
  bool has_attribute(std::string_view name) const { return attribute(name).index() != 0; }
  std::int64_t integer(std::string_view name) const { return std::get<std::int64_t>(attribute(name)); }
  float real(std::string_view name) const { return static_cast<float>(std::get<double>(attribute(name))); }
  const std::string& text(std::string_view name) const { return std::get<std::string>(attribute(name)); }
  bool flag(std::string_view name) const { return std::get<bool>(attribute(name)); }
  const std::vector<std::int64_t>& integers(std::string_view name) const {
    return std::get<std::vector<std::int64_t>>(attribute(name));
  }
  const std::vector<double>& reals(std::string_view name) const {
    return std::get<std::vector<double>>(attribute(name));
  }

  // Integers serve for reals, 0 and 1 for a bool and the reverse, and a dtype's name for its number.
  Call& set_attribute(std::size_t position, Attribute value);
  Call& set_attribute(std::string_view name, Attribute value) {
    return set_attribute(attribute_position(name), std::move(value));
  }
  Call& set_attribute(const auto& name_or_position, std::same_as<float> auto value) {
    return set_attribute(name_or_position, Attribute(as_written(value)));
  }

  // Decides the result where chips differ.
  Soc soc() const { return soc_; }
  Call& set_soc(Soc soc) {
    soc_ = soc;
    return *this;
  }

 private:
  std::size_t input_position(std::string_view name) const;
  std::size_t attribute_position(std::string_view name) const;

  const Operator* op_;
  const Signature* signature_;
  std::vector<std::vector<Tensor>> inputs_;
  std::vector<Attribute> attributes_;
  Soc soc_ = Soc::Any;
};

// Throws Error, which lists the outputs, if there is none of that name.
std::size_t output_position(const Signature& signature, std::string_view name);

// "go.3" for a list's member, else the input's own name.
std::string member_name(const InputSpec& input, std::size_t index);

// Of all inputs together, whose dims must be known.
std::int64_t input_elements(const Call& call);

// The call as NAME=VALUE words for `npuref infer`: input types, the values that shape outputs, and
// attributes.
std::vector<std::string> to_arguments(const Call& call);

}  // namespace npuref
