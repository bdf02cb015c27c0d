#include "npuref/runtime/run.h"

#include "npuref/runtime/operators.h"

namespace npuref {

Call make_call(std::string_view op) { return Call(get_operator(op).signature()); }

OutputTypes infer(const Call& call) { return infer_outputs(operator_of(call).rules, call); }

NamedTensors inferred_outputs(const Call& call) {
  NamedTensors produced;
  for (std::size_t i = 0; const OutputType& type : infer(call)) {
    const std::string_view name = call.signature().outputs[i++].name;
    if (type.produced) produced.push_back({std::string(name), Tensor::placeholder(type.dtype, type.shape)});
  }
  return produced;
}

NamedTensors run(const Call& call, Backend backend) {
  const Operator& op = operator_of(call);
  const OutputTypes types = validate_for_run(op.rules, call);
  if (backend == Backend::Reference) return reference::realize(op.reference, call);

  std::vector<Tensor> outputs(types.size());
  NamedTensors produced;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (!types[i].produced) continue;
    outputs[i] = Tensor::allocate(types[i].dtype, types[i].shape);
    produced.push_back({std::string(op.signature().outputs[i].name), outputs[i]});
  }
  op.kernel(call, outputs);
  return produced;
}

}  // namespace npuref
