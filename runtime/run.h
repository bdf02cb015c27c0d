#pragma once

#include "npuref/infer/inference.h"

// Any operator, by name:
//
//   npuref::Call call = npuref::make_call("DynamicMxQuant");
//   call.set_input("x", npuref::Tensor::view(npuref::DType::BFloat16, {8, 64}, data));
//   npuref::NamedTensors outputs = npuref::run(call);
//
// Invalid input throws InvalidInput before anything is written. Any number of threads may call at once.
namespace npuref {

enum class Backend { Kernels, Reference };

Call make_call(std::string_view op);

// One type per output of the signature. Inputs may be placeholders, with unknown dims.
OutputTypes infer(const Call& call);

// The produced outputs, as named placeholders.
NamedTensors inferred_outputs(const Call& call);

// The produced outputs, in signature order, in fresh memory.
NamedTensors run(const Call& call, Backend backend = Backend::Kernels);

}  // namespace npuref
