#pragma once

#include <span>

#include "npuref/core/call.h"

// The fast path. Each function takes a valid call and one tensor per output of the signature, of the inferred
// type and overlapping no input; an output that is not produced has no data.
namespace npuref::kernels {

void attention_update(const Call& call, std::span<Tensor> outputs);
void attention_worker_combine(const Call& call, std::span<Tensor> outputs);
void dynamic_mx_quant(const Call& call, std::span<Tensor> outputs);
void mhc_pre(const Call& call, std::span<Tensor> outputs);
void nsa_compress(const Call& call, std::span<Tensor> outputs);

using Function = void (*)(const Call&, std::span<Tensor>);

}  // namespace npuref::kernels
