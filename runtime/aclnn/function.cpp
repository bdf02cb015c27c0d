// The C functions that make, run and change executors.
#include "npuref/runtime/aclnn/function.h"

#include <algorithm>

#include "npuref/runtime/aclnn/device.h"
#include "npuref/runtime/aclnn/executor.h"
#include "npuref/runtime/aclnn/handles.h"
#include "npuref/runtime/operators.h"

namespace npuref::aclnn {
namespace {

std::size_t attribute_position(const Signature& signature, std::string_view name) {
  for (const std::string_view spelling : {name, name.substr(0, name.find("Optional"))}) {
    if (const auto position = signature.find_attribute(spelling)) return *position;
  }
  throw std::logic_error(fmt::format("{} has no attribute {}", signature.name, name));
}

void move_tensor(aclOpExecutor* executor, TensorView& tensor, void* address) {
  if (!handles::get<Executor>(executor, "executor")->uses(tensor)) {
    throw Error("the tensor is not one of those that the executor was made with");
  }
  tensor.set_address(address);
}

aclnnStatus set_address(const char* function, aclOpExecutor* executor, aclTensor* tensor, void* address) {
  return guarded(function, kExecutor,
                 [&] { move_tensor(executor, *handles::get<TensorView>(tensor, "tensor"), address); });
}

aclnnStatus set_member_address(const char* function, aclOpExecutor* executor, std::size_t index,
                               aclTensorList* tensors, void* address) {
  return guarded(function, kExecutor, [&] {
    const auto list = handles::get<TensorList>(tensors, "tensors");
    if (index >= list->members.size()) {
      throw Error(fmt::format("relativeIndex is {}; the list has {} tensors", index, list->members.size()));
    }
    move_tensor(executor, *non_null(list->members[index].get(), "that member"), address);
  });
}

}  // namespace

Function::Function(std::string_view op_name, std::initializer_list<Parameter> declared)
    : op(get_operator(op_name)),
      parameters(declared),
      out_flag(op.signature.find_attribute("out_flag")),
      has_schedule(op.signature.find_input("schedule_context")) {
  const Signature& signature = op.signature;
  const std::size_t inputs = std::ranges::count(signature.inputs, false, &InputSpec::cpu_only);
  const std::size_t outputs = std::ranges::count(signature.outputs, false, &OutputSpec::cpu_only);
  std::size_t operands = 0;
  for (Parameter& parameter : parameters) {
    if (parameter.is_operand) {
      parameter.role = operands < inputs ? Parameter::Role::Input : Parameter::Role::Output;
      parameter.position = operands < inputs ? operands : operands - inputs;
      ++operands;
      continue;
    }
    parameter.position = attribute_position(signature, parameter.name);
    if (parameter.position == out_flag) out_flag.reset();
  }
  if (operands != inputs + outputs) {
    throw std::logic_error(fmt::format("{} has {} operands, not {}", op_name, inputs + outputs, operands));
  }
}

aclnnStatus prepare(const char* name, const Function& function, std::initializer_list<Argument> arguments,
                    std::uint64_t* workspace_size, aclOpExecutor** executor) {
  return guarded(name, kOperator, [&] {
    *non_null(executor, "executor") = nullptr;
    *non_null(workspace_size, "workspaceSize") = 0;
    *executor = handles::add<aclOpExecutor>(std::make_shared<Executor>(function, arguments, chip()));
  });
}

aclnnStatus launch(const char* name, std::string_view op_name, aclOpExecutor* executor, aclrtStream stream) {
  return guarded(name, kOperator, [&] {
    const auto found = handles::get<Executor>(executor, "executor");
    if (found->op().name() != op_name)
      throw Error(fmt::format("executor was made for {}", found->op().name()));
    check_stream(stream);
    found->run();
    if (!found->repeatable) handles::forget<Executor>(executor);
  });
}

}  // namespace npuref::aclnn

using namespace npuref::aclnn;

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  return guarded(__func__, kExecutor,
                 [&] { handles::get<Executor>(executor, "executor")->repeatable = true; });
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return guarded(__func__, kExecutor, [&] { handles::destroy<Executor>(executor, "executor"); });
}

aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t /*index*/, aclTensor* tensor, void* addr) {
  return set_address(__func__, executor, tensor, addr);
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t /*index*/, aclTensor* tensor, void* addr) {
  return set_address(__func__, executor, tensor, addr);
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t /*index*/, aclTensor* tensor, void* addr) {
  return set_address(__func__, executor, tensor, addr);
}

aclnnStatus aclSetDynamicTensorAddr(aclOpExecutor* executor, size_t /*irIndex*/, size_t relativeIndex,
                                    aclTensorList* tensors, void* addr) {
  return set_member_address(__func__, executor, relativeIndex, tensors, addr);
}

aclnnStatus aclSetDynamicInputTensorAddr(aclOpExecutor* executor, size_t /*irIndex*/, size_t relativeIndex,
                                         aclTensorList* tensors, void* addr) {
  return set_member_address(__func__, executor, relativeIndex, tensors, addr);
}
