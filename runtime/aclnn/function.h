#pragma once

#include <initializer_list>
#include <optional>
#include <variant>
#include <vector>

#include "aclnn/acl_meta.h"
#include "npuref/core/operator.h"

// What the definitions that CMake writes from functions.cmake are made of.
namespace npuref::aclnn {

// When an output's argument may be null. functions.cmake explains each.
enum class Presence { ALWAYS, IFF_PRODUCED, IFF_PRODUCED_OR_ONE, IF_PRODUCED };

struct Parameter {
  std::string_view name;
  bool is_operand;  // a tensor, a list or an array
  Presence presence = Presence::ALWAYS;

  // Its place in the operator's signature, which Function finds.
  enum class Role { Input, Attribute, Output } role = Role::Attribute;
  std::size_t position = 0;
};

// A pair of aclnn functions, with their parameters matched to an operator's signature.
struct Function {
  Function(std::string_view op_name, std::initializer_list<Parameter> declared);

  const Operator& op;
  std::vector<Parameter> parameters;
  // The position of this attribute, if it is no parameter and so follows from the outputs that are given.
  std::optional<std::size_t> out_flag;
  bool has_schedule;  // its tokens lie behind addresses in a schedule context
};

using Argument = std::variant<const aclTensor*, const aclTensorList*, const aclIntArray*, std::int64_t,
                              double, bool, const char*>;

// The two phases. `name` is that of the C function.
aclnnStatus prepare(const char* name, const Function& function, std::initializer_list<Argument> arguments,
                    std::uint64_t* workspace_size, aclOpExecutor** executor);
aclnnStatus launch(const char* name, std::string_view op_name, aclOpExecutor* executor, aclrtStream stream);

}  // namespace npuref::aclnn
