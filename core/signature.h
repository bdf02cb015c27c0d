#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "npuref/core/dtype.h"
#include "npuref/core/soc.h"

namespace npuref {

// Whether two non-empty names differ only in letter case and underscores, as "hiddenSize" and "hidden_size".
bool same_name(std::string_view a, std::string_view b);

// "DynamicMxQuant" becomes "dynamic_mx_quant".
std::string snake_case(std::string_view name);

enum class Arity { Required, Optional, List };

struct InputSpec {
  std::string_view name;
  std::vector<DType> dtypes;
  std::string_view shape;  // for people, such as "[T, N, D]"
  Arity arity = Arity::Required;
  bool cpu_only = false;        // stands in for memory that the device reaches through pointers
  bool shapes_outputs = false;  // its values, not only its shape, decide an output's shape
  std::string_view alias;       // its name elsewhere in the vendor's API
};

struct OutputSpec {
  std::string_view name;
  std::string_view type;  // for people
  bool cpu_only = false;
  std::string_view alias;
};

// DType is an Int that holds a CANN dtype number; it may also be given by name.
enum class AttributeType { Int, Float, String, DType };

// Unset, or a value of the attribute's type.
using Attribute = std::variant<std::monostate, std::int64_t, float, std::string>;

// As on the command line; a float takes the fewest digits that read back exactly.
std::string to_string(const Attribute& value);

struct AttributeSpec {
  std::string_view name;
  AttributeType type;
  Attribute default_value;
  std::string_view meaning;
  bool required = false;
  std::string_view alias;
};

// An operator's operands, in the vendor's order; CPU-only ones come last.
struct Signature {
  std::string_view name;
  std::string_view summary;
  std::vector<InputSpec> inputs;
  std::vector<OutputSpec> outputs;
  std::vector<AttributeSpec> attributes;
  std::vector<Soc> chips;  // those that run it; the first is the default for generated cases

  // The position of the operand that users call `name`, in snake or camel case or by its alias.
  std::optional<std::size_t> find_input(std::string_view name) const;
  std::optional<std::size_t> find_output(std::string_view name) const;
  std::optional<std::size_t> find_attribute(std::string_view name) const;
};

}  // namespace npuref
