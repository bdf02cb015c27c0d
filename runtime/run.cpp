#include "npuref/runtime/run.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/reference/reference.h"
#include "npuref/runtime/operators.h"

namespace npuref {
namespace {

bool overlap(const Tensor& a, const Tensor& b) {
  const std::less<const std::byte*> before;
  const auto x = a.bytes();
  const auto y = b.bytes();
  return !x.empty() && !y.empty() && before(x.data(), y.data() + y.size()) &&
         before(y.data(), x.data() + x.size());
}

bool overlaps_an_input(const Call& call, const Tensor& output) {
  for (std::size_t position = 0; position < call.signature().inputs.size(); ++position) {
    for (const Tensor& input : call.list(position)) {
      if (overlap(input, output)) return true;
    }
  }
  return false;
}

bool fits(const Tensor& given, const OutputType& type) {
  if (given.dtype() == type.dtype) return given.shape() == type.shape;
  return given.dtype() == DType::UInt8 && is_floating(type.dtype) && bit_width(type.dtype) <= 8 &&
         given.size() == byte_size(type.dtype, type.shape);
}

void check_outputs(const Signature& signature, const OutputTypes& types, std::span<const Tensor> outputs) {
  if (outputs.size() != types.size()) {
    throw Error(
        fmt::format("{} has {} outputs, but {} are given", signature.name, types.size(), outputs.size()));
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (!types[i].produced || !outputs[i].has_data()) continue;
    if (!fits(outputs[i], types[i])) {
      throw Error(fmt::format("{}: the memory given for {} is {}; it must be {}", signature.name,
                              signature.outputs[i].name, type_string(outputs[i]),
                              type_string(types[i].dtype, types[i].shape)));
    }
    for (std::size_t j = 0; j < i; ++j) {
      if (!types[j].produced || !overlap(outputs[i], outputs[j])) continue;
      throw Error(fmt::format("{}: the memory given for {} overlaps that for {}", signature.name,
                              signature.outputs[i].name, signature.outputs[j].name));
    }
  }
}

std::vector<Tensor> run_kernel(const Call& call, const OutputTypes& types, std::span<const Tensor> outputs) {
  std::vector<Tensor> results(types.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (!types[i].produced) continue;
    const bool in_place = outputs[i].has_data() && !overlaps_an_input(call, outputs[i]);
    results[i] = in_place ? outputs[i].reinterpreted(types[i].dtype, types[i].shape)
                          : Tensor::allocate(types[i].dtype, types[i].shape);
  }
  call.op().kernel(call, results);
  return results;
}

std::vector<Tensor> run_reference(const Call& call) {
  std::vector<Tensor> results(call.signature().outputs.size());
  for (NamedTensor& output : reference::realize(call)) {
    results[output_position(call.signature(), output.name)] = std::move(output.tensor);
  }
  return results;
}

void run_valid(const Call& call, const OutputTypes& types, std::span<Tensor> outputs, Backend backend) {
  const Operator& op = call.op();
  std::vector<Tensor> results;
  if (backend == Backend::Kernels && op.kernel && op.rules) {
    check_outputs(op.signature, types, outputs);
    results = run_kernel(call, types, outputs);
  } else {
    results = run_reference(call);
    OutputTypes realized;
    for (const Tensor& result : results)
      realized.push_back({result.dtype(), result.shape(), result.has_data()});
    check_outputs(op.signature, realized, outputs);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].has_data()) continue;
    if (!outputs[i].has_data()) {
      outputs[i] = std::move(results[i]);
    } else if (results[i].bytes().data() != outputs[i].bytes().data()) {
      const Tensor result = results[i].reinterpreted(outputs[i].dtype(), outputs[i].shape());
      std::ranges::copy(result.bytes(), outputs[i].mutable_bytes().begin());
    }
  }
}

}  // namespace

Backend parse_backend(std::string_view name) {
  if (name == "kernels") return Backend::Kernels;
  if (name == "reference") return Backend::Reference;
  throw Error(fmt::format("backend is '{}'; it must be kernels or reference", name));
}

Call make_call(std::string_view op) { return Call(get_operator(op)); }

OutputTypes output_types(const Call& call) {
  if (call.op().rules) return infer(call);
  OutputTypes types(call.signature().outputs.size(), {DType::Float32, {}, false});
  for (const auto& [name, tensor] : run(call)) {
    types[output_position(call.signature(), name)] = {tensor.dtype(), tensor.shape()};
  }
  return types;
}

NamedTensors inferred_outputs(const Call& call) {
  NamedTensors produced;
  for (std::size_t i = 0; const OutputType& type : output_types(call)) {
    const std::string_view name = call.signature().outputs[i++].name;
    if (type.produced) produced.push_back({std::string(name), Tensor::placeholder(type.dtype, type.shape)});
  }
  return produced;
}

NamedTensors run(const Call& call, Backend backend) {
  std::vector<Tensor> outputs(call.signature().outputs.size());
  run_into(call, outputs, backend);
  NamedTensors produced;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].has_data())
      produced.push_back({std::string(call.signature().outputs[i].name), std::move(outputs[i])});
  }
  return produced;
}

void run_into(const Call& call, std::span<Tensor> outputs, Backend backend) {
  run_valid(call, validate_for_run(call), outputs, backend);
}

void run_inferred(const Call& call, const OutputTypes& types, std::span<Tensor> outputs, Backend backend) {
  validate_data(call);
  run_valid(call, types, outputs, backend);
}

}  // namespace npuref
