#include "npuref/runtime/ops.h"

#include <array>

#include "npuref/runtime/operators.h"

namespace npuref {
namespace {

template <class... Tensors>
void run_into_each(const Call& call, Backend backend, Tensors&... out) {
  std::array<Tensor, sizeof...(out)> outputs = {std::move(out)...};
  run_into(call, outputs, backend);
  auto next = outputs.begin();
  ((out = std::move(*next++)), ...);
}

}  // namespace

Tensor nsa_compress(const Tensor& input, const Tensor& weight, const Tensor& act_seq_len,
                    const NsaCompressAttributes& attributes, Tensor out, Backend backend) {
  static const Operator& op = get_operator("NsaCompress");
  Call call(op);
  call.set_input("input", input).set_input("weight", weight).set_input("actSeqLenOptional", act_seq_len);
  call.set_attribute("compressBlockSize", attributes.compress_block_size);
  call.set_attribute("compressStride", attributes.compress_stride);
  call.set_attribute("actSeqLenType", attributes.act_seq_len_type);
  run_into_each(call, backend, out);
  return out;
}

AttentionWorkerCombineOutputs attention_worker_combine(const Tensor& schedule_context,
                                                       const Tensor& expert_scales, const Tensor& layer_id,
                                                       const Tensor& token_data,
                                                       const std::optional<Tensor>& token_info,
                                                       const AttentionWorkerCombineAttributes& attributes,
                                                       AttentionWorkerCombineOutputs out, Backend backend) {
  static const Operator& op = get_operator("AttentionWorkerCombine");
  Call call(op);
  call.set_input("schedule_context", schedule_context).set_input("expert_scales", expert_scales);
  call.set_input("layer_id", layer_id).set_input("token_data", token_data);
  if (token_info) call.set_input("token_info", *token_info);
  call.set_attribute("hidden_size", attributes.hidden_size);
  call.set_attribute("token_dtype", attributes.token_dtype);
  call.set_attribute("need_schedule", std::int64_t{attributes.need_schedule});
  run_into_each(call, backend, out.y, out.next_layer_id, out.schedule_context_out, out.token_info_out);
  return out;
}

DynamicMxQuantOutputs dynamic_mx_quant(const Tensor& x, const DynamicMxQuantAttributes& attributes,
                                       DynamicMxQuantOutputs out, Backend backend) {
  static const Operator& op = get_operator("DynamicMxQuant");
  Call call(op);
  call.set_input("x", x);
  call.set_attribute("axis", attributes.axis);
  call.set_attribute("round_mode", attributes.round_mode);
  call.set_attribute("dst_type", static_cast<std::int64_t>(attributes.dst_type));
  call.set_attribute("blocksize", attributes.blocksize);
  call.set_attribute("scale_alg", attributes.scale_alg);
  call.set_attribute("dst_type_max", attributes.dst_type_max);
  call.set_attribute("max_low_bound", attributes.max_low_bound);
  run_into_each(call, backend, out.y, out.mxscale);
  return out;
}

AttentionUpdateOutputs attention_update(std::vector<Tensor> lse, std::vector<Tensor> go,
                                        const AttentionUpdateAttributes& attributes,
                                        AttentionUpdateOutputs out, Backend backend) {
  static const Operator& op = get_operator("AttentionUpdate");
  Call call(op);
  call.list("lse") = std::move(lse);
  call.list("go") = std::move(go);
  call.set_attribute("update_type", std::int64_t{attributes.update_type});
  run_into_each(call, backend, out.output, out.lse_m);
  return out;
}

MhcPreOutputs mhc_pre(const Tensor& x, const Tensor& phi, const Tensor& alpha, const Tensor& bias,
                      const std::optional<Tensor>& gamma, const MhcPreAttributes& attributes,
                      MhcPreOutputs out, Backend backend) {
  static const Operator& op = get_operator("MhcPre");
  Call call(op);
  call.set_input("x", x).set_input("phi", phi).set_input("alpha", alpha).set_input("bias", bias);
  if (gamma) call.set_input("gamma", *gamma);
  call.set_attribute("out_flag", std::int64_t{attributes.out_flag});
  call.set_attribute("norm_eps", attributes.norm_eps);
  call.set_attribute("hc_eps", attributes.hc_eps);
  call.set_attribute("op_impl_mode", attributes.op_impl_mode);
  run_into_each(call, backend, out.hin, out.h_post, out.h_res, out.inv_rms, out.h_mix, out.h_pre);
  return out;
}

}  // namespace npuref
