#pragma once

#include <span>
#include <string_view>

#include "npuref/infer/inference.h"
#include "npuref/kernels/kernels.h"
#include "npuref/reference/reference.h"

namespace npuref {

struct Operator {
  const OperatorRules& rules;
  reference::Function reference;
  kernels::Function kernel;

  const Signature& signature() const { return rules.signature; }
  std::string_view name() const { return rules.signature.name; }
};

std::span<const Operator> operators();

// By CANN name or its snake case; null if there is none.
const Operator* find_operator(std::string_view name);

// The same, but throws Error that lists the operators.
const Operator& get_operator(std::string_view name);

inline const Signature& signature_of(std::string_view name) { return get_operator(name).signature(); }

inline const Operator& operator_of(const Call& call) { return get_operator(call.signature().name); }

}  // namespace npuref
