#include "npuref/runtime/c_api.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "npuref/core/error.h"
#include "npuref/core/parallel.h"
#include "npuref/runtime/dlpack_tensor.h"
#include "npuref/runtime/run.h"

struct NpurefCall {
  npuref::Call attributes;
  npuref::Backend backend = npuref::Backend::Kernels;
  std::map<std::pair<std::size_t, std::size_t>, npuref::DlpackTensor> inputs;  // by position and member
  std::map<std::size_t, npuref::DlpackTensor> outputs;
  std::map<std::size_t, npuref::Shape> described_shapes;
};

namespace npuref {
namespace {

// Fixed, so that reporting an error cannot fail.
thread_local std::array<char, 1024> last_error;

NpurefStatus fail(NpurefStatus status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

template <class Body>
NpurefStatus guarded(std::initializer_list<const void*> pointers, const Body& body) noexcept {
  for (const void* pointer : pointers) {
    if (pointer == nullptr) return fail(NPUREF_ERROR, "an argument is a null pointer");
  }
  try {
    body();
    return NPUREF_OK;
  } catch (const NotReady& error) {
    return fail(NPUREF_NOT_READY, error.what());
  } catch (const InvalidInput& error) {
    return fail(NPUREF_INVALID_INPUT, error.what());
  } catch (const std::exception& error) {
    return fail(NPUREF_ERROR, error.what());
  }
}

template <class Key>
void set_tensor(const NpurefCall& call, std::map<Key, DlpackTensor>& tensors, Key key, const char* name,
                const DLTensor* tensor) {
  tensors.erase(key);
  try {
    if (tensor != nullptr) tensors.emplace(key, *tensor);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}: {}", call.attributes.signature().name, name, error.what()));
  }
}

Call with_inputs(const NpurefCall& call, bool all_data) {
  NamedTensors inputs;
  for (const auto& [place, tensor] : call.inputs) {
    const InputSpec& spec = call.attributes.signature().inputs[place.first];
    inputs.push_back({member_name(spec, place.second),
                      all_data || spec.shapes_outputs ? tensor.read() : tensor.placeholder()});
  }
  return Call(call.attributes).bind_inputs(inputs);
}

}  // namespace
}  // namespace npuref

using npuref::guarded;

const char* npuref_last_error() { return npuref::last_error.data(); }

NpurefStatus npuref_set_num_threads(int count) {
  return guarded({}, [&] { npuref::set_num_threads(count); });
}

NpurefStatus npuref_call_create(const char* op, NpurefCall** call) {
  if (call != nullptr) *call = nullptr;
  return guarded({op, static_cast<const void*>(call)},
                 [&] { *call = new NpurefCall{npuref::make_call(op)}; });
}

void npuref_call_destroy(NpurefCall* call) { delete call; }

NpurefStatus npuref_set_input(NpurefCall* call, const char* name, const DLTensor* tensor) {
  return guarded({call, name}, [&] {
    npuref::set_tensor(*call, call->inputs, call->attributes.member_position(name), name, tensor);
  });
}

NpurefStatus npuref_set_output(NpurefCall* call, const char* name, const DLTensor* tensor) {
  return guarded({call, name}, [&] {
    npuref::set_tensor(*call, call->outputs, output_position(call->attributes.signature(), name), name,
                       tensor);
  });
}

NpurefStatus npuref_set_int(NpurefCall* call, const char* name, int64_t value) {
  return guarded({call, name}, [&] { call->attributes.set_attribute(name, value); });
}

NpurefStatus npuref_set_float(NpurefCall* call, const char* name, double value) {
  return guarded({call, name}, [&] { call->attributes.set_attribute(name, value); });
}

NpurefStatus npuref_set_string(NpurefCall* call, const char* name, const char* value) {
  return guarded({call, name, value}, [&] { call->attributes.set_attribute(name, value); });
}

NpurefStatus npuref_set_backend(NpurefCall* call, const char* backend) {
  return guarded({call, backend}, [&] { call->backend = npuref::parse_backend(backend); });
}

NpurefStatus npuref_output_type(NpurefCall* call, const char* name, DLTensor* type) {
  bool produced = true;
  const NpurefStatus status = guarded({call, name, type}, [&] {
    const std::size_t position = output_position(call->attributes.signature(), name);
    const npuref::OutputType inferred = infer(npuref::with_inputs(*call, false))[position];
    produced = inferred.produced;
    *type = to_dlpack(inferred.dtype, call->described_shapes[position] = inferred.shape);
  });
  return produced ? status
                  : npuref::fail(NPUREF_NOT_PRODUCED, "these attributes leave that output unwritten");
}

NpurefStatus npuref_run(NpurefCall* call) {
  return guarded({call}, [&] {
    const npuref::Call bound = npuref::with_inputs(*call, true);
    const npuref::OutputTypes types = infer(bound);
    std::vector<npuref::Tensor> targets(types.size());
    std::vector<npuref::OutputMemory> given;
    for (const auto& [position, output] : call->outputs) {
      if (!types[position].produced) continue;
      targets[position] = output.target();
      given.push_back(output.memory(bound.signature().outputs[position].name));
    }
    check_disjoint(bound.op().name(), given);
    run_into(bound, targets, call->backend);
    for (const auto& [position, output] : call->outputs) {
      if (types[position].produced) output.write(targets[position]);
    }
  });
}
