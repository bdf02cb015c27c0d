#include "npuref/runtime/operators.h"

#include <string>

#include "npuref/cases/causes/variants.h"
#include "npuref/cases/laws/law.h"
#include "npuref/core/error.h"
#include "npuref/infer/inference.h"

// Each line names an operator's files in infer/, reference/ and cases/, then the optional parts that it has.
// CMake reads the names too.
#define NPUREF_BUILT_IN(OPERATOR)                          \
  OPERATOR(nsa_compress, KERNEL, LAWS, CAUSES)             \
  OPERATOR(attention_worker_combine, KERNEL, LAWS, CAUSES) \
  OPERATOR(dynamic_mx_quant, KERNEL, LAWS, CAUSES)         \
  OPERATOR(attention_update, KERNEL, LAWS, CAUSES)         \
  OPERATOR(mhc_pre, KERNEL, LAWS, CAUSES)                  \
  OPERATOR(mhc_post, KERNEL, LAWS, NONE)                   \
  OPERATOR(mhc_sinkhorn, KERNEL, LAWS, NONE)               \
  OPERATOR(anti_mx_quant, KERNEL, LAWS, NONE)              \
  OPERATOR(nsa_compress_grad, KERNEL, LAWS, NONE)          \
  OPERATOR(mhc_pre_backward, KERNEL, LAWS, NONE)           \
  OPERATOR(rms_norm_dynamic_mx_quant, KERNEL, LAWS, NONE)

#define KERNEL(op) kernels::op
#define LAWS(op) cases::laws::op::all()
#define CAUSES(op) cases::causes::op::all()
// clang-format off
#define NONE(op) {}

#define DECLARE(op, ...)                                                       \
  namespace rules::op { Signature signature(); ShapeRules shape_rules(); }     \
  namespace reference::op { void compute(const Call&, Sink&); }                \
  namespace kernels { void op(const Call&, std::span<Tensor>); }               \
  namespace cases::op { Recipes recipes(); }                                   \
  namespace cases::laws::op { Laws all(); }                                    \
  namespace cases::causes::op { Causes all(); }
// clang-format on

#define ASSEMBLE(op, kernel, laws, causes) \
  {rules::op::signature(),                 \
   cases::op::recipes(),                   \
   reference::op::compute,                 \
   rules::op::shape_rules(),               \
   kernel(op),                             \
   laws(op),                               \
   causes(op)},

namespace npuref {

NPUREF_BUILT_IN(DECLARE)

std::span<const Operator> operators() {
  static const Operator kOperators[] = {NPUREF_BUILT_IN(ASSEMBLE)};
  return kOperators;
}

const Operator* find_operator(std::string_view name, std::span<const Operator> among) {
  for (const Operator& op : among) {
    if (same_name(op.name(), name)) return &op;
  }
  return nullptr;
}

const Operator& get_operator_among(std::span<const Operator> among, std::string_view name) {
  if (const Operator* op = find_operator(name, among)) return *op;
  std::string known;
  for (const Operator& op : among) known.append(known.empty() ? "" : ", ").append(op.name());
  throw Error("there is no operator '" + std::string(name) + "'; the operators are " + known);
}

const Operator& get_operator(std::string_view name) { return get_operator_among(operators(), name); }

}  // namespace npuref
