#include "npuref/runtime/aclnn/executor.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "npuref/runtime/aclnn/handles.h"
#include "npuref/runtime/run.h"
#include "npuref/runtime/token_window.h"

namespace npuref::aclnn {
namespace {

void* follow_address(std::string_view what, std::uint64_t address, std::uint64_t bytes) {
  const auto allocation = find_allocation(address);
  if (!allocation) {
    throw Error(fmt::format("{} is at {:#x}, which is not in memory from aclrtMalloc", what, address));
  }
  allocation->check_holds(what, address, bytes);
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

Executor::Executor(const Function& function, std::span<const Argument> arguments, Soc soc)
    : function_(function), call_(function.op) {
  call_.set_soc(soc);
  inputs_.reserve(op().signature.inputs.size());
  outputs_.reserve(op().signature.outputs.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::visit([&](auto value) { take(function.parameters[i], value); }, arguments[i]);
  }
  if (function.out_flag) call_.set_attribute(*function.out_flag, std::int64_t{is_given(outputs_.back())});

  types_ = infer(call_);
  if (const std::vector<std::string> broken = device_limits(call_, soc); !broken.empty()) {
    throw Error(fmt::format("the call is outside the chip's limits: {}", fmt::join(broken, "; ")));
  }
  std::size_t written = 0;
  for (Operand& output : outputs_) {
    if (check_output(output, types_[output.parameter->position])) std::swap(output, outputs_[written++]);
  }
  written_ = std::span(outputs_).first(written);
}

// A null input that is called optional is left for the operator's rules to accept or refuse.
bool Executor::is_left_out(const Parameter& parameter, const void* handle) const {
  return handle == nullptr && (op().signature.inputs[parameter.position].arity == Arity::Optional ||
                               parameter.name.ends_with("Optional"));
}

void Executor::add_input(const Parameter& parameter, std::shared_ptr<const TensorView> view) {
  std::vector<Tensor>& given = call_.list(parameter.position);
  given.push_back(view->direct(parameter.name));
  inputs_.push_back({&parameter, std::move(view), given.size() - 1});
}

void Executor::take(const Parameter& parameter, const aclTensor* tensor) {
  if (parameter.role == Parameter::Role::Output) {
    const bool absent = tensor == nullptr && parameter.presence != Presence::ALWAYS;
    outputs_.push_back({&parameter, absent ? nullptr : handles::get<TensorView>(tensor, parameter.name)});
  } else if (!is_left_out(parameter, tensor)) {
    add_input(parameter, handles::get<TensorView>(tensor, parameter.name));
  }
}

void Executor::take(const Parameter& parameter, const aclTensorList* list) {
  const auto found = handles::get<TensorList>(list, parameter.name);
  call_.list(parameter.position).reserve(found->members.size());
  inputs_.reserve(inputs_.size() + found->members.size());
  for (std::size_t index = 0; const auto& member : found->members) {
    if (!member) throw NullArgument(fmt::format("{}[{}]", parameter.name, index));
    add_input(parameter, member);
    ++index;
  }
}

void Executor::take(const Parameter& parameter, const aclIntArray* array) {
  if (is_left_out(parameter, array)) return;
  call_.list(parameter.position).push_back(handles::get<IntArray>(array, parameter.name)->values);
}

void Executor::take(const Parameter& parameter, const char* text) {
  if (text != nullptr) call_.set_attribute(parameter.position, std::string(text));
}

bool Executor::is_given(const Operand& output) {
  return output.view && (output.parameter->presence != Presence::IFF_PRODUCED_OR_ONE ||
                         output.view->description().shape != Shape{1});
}

// Returns whether the output is to be written.
bool Executor::check_output(const Operand& output, const OutputType& type) const {
  const auto& [name, is_operand, presence, role, position] = *output.parameter;
  if (!type.produced || (presence == Presence::IF_PRODUCED && checked_product(type.shape) == 0)) {
    if (presence == Presence::IF_PRODUCED || !is_given(output)) return false;
    throw Error(fmt::format("{} must be null, as this call does not produce it ({}){}", name,
                            op().signature.outputs[position].type,
                            function_.out_flag ? "; give all of the optional outputs or none" : ""));
  }
  if (!output.view) {
    throw Refusal(presence == Presence::IF_PRODUCED ? ACLNN_ERR_PARAM_NULLPTR : ACLNN_ERR_PARAM_INVALID,
                  fmt::format("{} is a null pointer, but this call produces it; it must be {}", name,
                              type_string(type.dtype, type.shape)));
  }
  const Tensor& given = output.view->direct(name);
  if (given.dtype() != type.dtype || given.shape() != type.shape) {
    throw Error(fmt::format("{} is {}; it must be {}", name, type_string(given),
                            type_string(type.dtype, type.shape)));
  }
  return true;
}

bool Executor::uses(const TensorView& tensor) const {
  const auto is_it = [&](const Operand& operand) { return operand.view.get() == &tensor; };
  return std::ranges::any_of(inputs_, is_it) || std::ranges::any_of(outputs_, is_it);
}

void Executor::check_outputs_are_disjoint() const {
  std::vector<OutputMemory> footprints;
  footprints.reserve(written_.size());
  for (const Operand& output : written_) footprints.push_back(output.view->footprint(output.parameter->name));
  check_disjoint(op().name(), footprints);
}

void Executor::run_scheduled(std::span<Tensor> results) {
  attach_token_window(call_, follow_address);
  run_into(call_, results);
  const auto& [parameter, context, member] = inputs_.front();
  if (advance_schedule(call_, results) && !context->direct(parameter->name).has_data()) {
    context->scatter_from(call_.list(parameter->position).front());
  }
}

void Executor::run() {
  const std::lock_guard lock(running_);
  for (const auto& [parameter, view, member] : inputs_) {
    view->check_memory(parameter->name);
    const Tensor& direct = view->direct(parameter->name);
    Tensor& bound = call_.list(parameter->position)[member];
    if (!direct.has_data()) {
      bound = view->gathered();
    } else if (bound.bytes().data() != direct.bytes().data()) {
      bound = direct;
    }
  }
  // Running allocates those that are not direct, and examines the others for overlaps.
  std::vector<Tensor> results(op().signature.outputs.size());
  bool all_direct = true;
  for (const auto& [parameter, view, member] : written_) {
    view->check_memory(parameter->name);
    results[parameter->position] = view->direct(parameter->name);
    all_direct = all_direct && results[parameter->position].has_data();
  }
  if (!all_direct) check_outputs_are_disjoint();

  if (function_.has_schedule) {
    run_scheduled(results);
  } else {
    run_inferred(call_, types_, results);
  }
  for (const auto& [parameter, view, member] : written_) {
    if (!view->direct(parameter->name).has_data()) view->scatter_from(results[parameter->position]);
  }
}

}  // namespace npuref::aclnn
