#pragma once

#include <span>
#include <string_view>

#include "npuref/core/operator.h"

// The registry of built-in operators. A user's operator is a value of the same type, and needs no entry.
namespace npuref {

std::span<const Operator> operators();

// By CANN name or its snake case; null if there is none.
const Operator* find_operator(std::string_view name, std::span<const Operator> among = operators());

// The same, but throws Error that lists the operators.
const Operator& get_operator_among(std::span<const Operator> among, std::string_view name);
const Operator& get_operator(std::string_view name);

// The name under which a port hands that lookup to io::read_case().
inline constexpr auto& signature_of = get_operator;

}  // namespace npuref
