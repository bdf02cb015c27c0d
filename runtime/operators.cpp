#include "npuref/runtime/operators.h"

#include <string>

#include "npuref/core/error.h"

namespace npuref {

std::span<const Operator> operators() {
  static const Operator kOperators[] = {
      {rules::nsa_compress(), reference::nsa_compress, kernels::nsa_compress},
      {rules::attention_worker_combine(), reference::attention_worker_combine,
       kernels::attention_worker_combine},
      {rules::dynamic_mx_quant(), reference::dynamic_mx_quant, kernels::dynamic_mx_quant},
      {rules::attention_update(), reference::attention_update, kernels::attention_update},
      {rules::mhc_pre(), reference::mhc_pre, kernels::mhc_pre},
  };
  return kOperators;
}

const Operator* find_operator(std::string_view name) {
  for (const Operator& op : operators()) {
    if (same_name(op.name(), name)) return &op;
  }
  return nullptr;
}

const Operator& get_operator(std::string_view name) {
  if (const Operator* op = find_operator(name)) return *op;
  std::string known;
  for (const Operator& op : operators()) known.append(known.empty() ? "" : ", ").append(op.name());
  throw Error("there is no operator '" + std::string(name) + "'; the operators are " + known);
}

}  // namespace npuref
