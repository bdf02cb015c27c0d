#include "npuref/ttk/token_buffers.h"

#include <algorithm>

#include "npuref/infer/inference.h"
#include "npuref/infer/schedule_context.h"

namespace npuref::ttk {
namespace {

namespace context = schedule_context;

bool has_token_buffers(const Call& call) { return call.op().name() == "AttentionWorkerCombine"; }

}  // namespace

void declare_token_buffers(Call& call) {
  if (!has_token_buffers(call)) return;
  const Signature& signature = call.signature();
  // Inference knows the flags' R and K+1, and the signature lists the tokens' dtypes by token_dtype.
  Shape shape = infer(call)[output_position(signature, "token_info_out")].shape;
  const DType dtype =
      signature.inputs[*signature.find_input("token_data")].dtypes[call.integer("token_dtype")];
  shape[0] = 1;
  call.set_input("token_info", Tensor::placeholder(DType::Int32, shape));
  shape.push_back(ceil_div(call.integer("hidden_size"), dtype == DType::UInt8 ? 2 : 1));
  call.set_input("token_data", Tensor::placeholder(dtype, shape));
}

void schedule_token_buffers(Call& call) {
  if (!has_token_buffers(call)) return;
  Tensor flags = Tensor::allocate(DType::Int32, call.input("token_info").shape());
  std::ranges::fill(flags.as_mutable<std::int32_t>(), 1);
  Tensor state = Tensor::zeros(DType::Int8, {context::kBytes});
  context::kMicroBatchNum.write(state, flags.shape()[0]);
  context::kMicroBatchSize.write(state, flags.shape()[1]);
  context::kSelectedExpertNum.write(state, flags.shape()[2]);
  context::kTokenInfoBytes.write(state, flags.bytes().size());
  context::kTokenDataBytes.write(state, call.input("token_data").bytes().size());
  call.set_input("token_info", flags).set_input("schedule_context", state);
}

}  // namespace npuref::ttk
