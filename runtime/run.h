#pragma once

#include <span>

#include "npuref/infer/inference.h"

// Any operator, by name:
//
//   npuref::Call call = npuref::make_call("DynamicMxQuant");
//   call.set_input("x", npuref::Tensor::view(npuref::DType::BFloat16, {8, 64}, data));
//   npuref::NamedTensors outputs = npuref::run(call);
//
// A user's operator starts from npuref::Call(op). infer() gives the outputs' types without running.
// Invalid input throws InvalidInput before anything is written. Any number of threads may call at once.
namespace npuref {

// An operator that has no kernel runs its reference under either.
enum class Backend { Kernels, Reference };

// Takes "kernels" or "reference"; throws Error for others.
Backend parse_backend(std::string_view name);

Call make_call(std::string_view op);

// As infer(), but an operator without shape rules is run to find them.
OutputTypes output_types(const Call& call);

// The produced ones, as named placeholders.
NamedTensors inferred_outputs(const Call& call);

// The produced outputs, in signature order, in fresh memory.
NamedTensors run(const Call& call, Backend backend = Backend::Kernels);

// Takes one tensor per output of the signature. One with data is written; it must have the inferred type, or
// be uint8 of the same byte size for an 8-bit or 4-bit float, and may overlap inputs but no other output. One
// without data is allocated. Those of outputs that are not produced are left alone.
void run_into(const Call& call, std::span<Tensor> outputs, Backend backend = Backend::Kernels);

// The same for a caller that has the `types` from infer(call) already.
void run_inferred(const Call& call, const OutputTypes& types, std::span<Tensor> outputs,
                  Backend backend = Backend::Kernels);

}  // namespace npuref
