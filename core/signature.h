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

// "RmsNorm" becomes "rms_norm".
std::string snake_case(std::string_view name);

enum class Arity { Required, Optional, List };

struct InputSpec {
  std::string name;
  std::vector<DType> dtypes;
  std::string shape;  // for people, such as "[T, N, D]"
  Arity arity = Arity::Required;
  bool cpu_only = false;        // stands in for memory that the device reaches through pointers
  bool shapes_outputs = false;  // its values, not only its shape, decide an output's shape
  std::string alias;            // its name elsewhere in the vendor's API
};

struct OutputSpec {
  std::string name;
  std::string type;  // for people
  bool cpu_only = false;
  std::string alias;
};

// DType is an Int that holds a CANN dtype number; it may also be given by name.
enum class AttributeType { Int, Float, String, DType, Bool, IntList, FloatList };

// Unset, or a value of the attribute's type. A real is kept as the user wrote it, so that Python code
// receives 1e-6; Call::real() gives the float32 that a device receives.
using Attribute = std::variant<std::monostate, std::int64_t, double, std::string, bool,
                               std::vector<std::int64_t>, std::vector<double>>;

// The double with the fewest digits that rounds to the float: 1e-6 for 1e-6F.
double as_written(float value);

// As on the command line: 3, 1e-06, rint, true, [1,2]. A real takes the fewest digits that read back exactly.
std::string to_string(const Attribute& value);

struct AttributeSpec {
  std::string name;
  AttributeType type;
  Attribute default_value;
  std::string meaning;
  bool required = false;
  std::string alias;
};

// An operator's operands, in the vendor's order; CPU-only ones come last.
struct Signature {
  std::string name;
  std::string summary;
  std::vector<InputSpec> inputs;
  std::vector<OutputSpec> outputs;
  std::vector<AttributeSpec> attributes;
  std::vector<Soc> chips;  // those that run it; none if that is not known

  bool runs_on(Soc soc) const;
  // What cases are generated for, unless a chip is named.
  Soc default_chip() const { return chips.empty() ? Soc::Any : chips.front(); }

  // The position of the operand that users call `name`, in snake or camel case or by its alias.
  std::optional<std::size_t> find_input(std::string_view name) const;
  std::optional<std::size_t> find_output(std::string_view name) const;
  std::optional<std::size_t> find_attribute(std::string_view name) const;
};

}  // namespace npuref
