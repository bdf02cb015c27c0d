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

Call nsa_call(const Operator& op, const Tensor& input, const Tensor& weight, const Tensor& act_seq_len,
              const NsaCompressAttributes& attributes) {
  Call call(op);
  call.set_input("input", input).set_input("weight", weight).set_input("actSeqLenOptional", act_seq_len);
  call.set_attribute("compressBlockSize", attributes.compress_block_size);
  call.set_attribute("compressStride", attributes.compress_stride);
  call.set_attribute("actSeqLenType", attributes.act_seq_len_type);
  return call;
}

}  // namespace

Tensor nsa_compress(const Tensor& input, const Tensor& weight, const Tensor& act_seq_len,
                    const NsaCompressAttributes& attributes, Tensor out, Backend backend) {
  static const Operator& op = get_operator("NsaCompress");
  run_into_each(nsa_call(op, input, weight, act_seq_len, attributes), backend, out);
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

Tensor mhc_post(const Tensor& x, const std::optional<Tensor>& h_res, const Tensor& h_out,
                const Tensor& h_post, Tensor out, Backend backend) {
  static const Operator& op = get_operator("MhcPost");
  Call call(op);
  call.set_input("x", x).set_input("h_out", h_out).set_input("h_post", h_post);
  if (h_res) call.set_input("h_res", *h_res);
  run_into_each(call, backend, out);
  return out;
}

MhcSinkhornOutputs mhc_sinkhorn(const Tensor& h_res, const MhcSinkhornAttributes& attributes,
                                MhcSinkhornOutputs out, Backend backend) {
  static const Operator& op = get_operator("MhcSinkhorn");
  Call call(op);
  call.set_input("h_res", h_res);
  call.set_attribute("eps", attributes.eps);
  call.set_attribute("num_iters", attributes.num_iters);
  call.set_attribute("out_flag", std::int64_t{attributes.out_flag});
  run_into_each(call, backend, out.y, out.norm_out, out.sum_out);
  return out;
}

Tensor anti_mx_quant(const Tensor& x, const Tensor& mxscale, const AntiMxQuantAttributes& attributes,
                     Tensor out, Backend backend) {
  static const Operator& op = get_operator("AntiMxQuant");
  Call call(op);
  call.set_input("x", x).set_input("mxscale", mxscale);
  call.set_attribute("axis", attributes.axis);
  call.set_attribute("dst_type", static_cast<std::int64_t>(attributes.dst_type));
  run_into_each(call, backend, out);
  return out;
}

NsaCompressGradOutputs nsa_compress_grad(const Tensor& output_grad, const Tensor& input, const Tensor& weight,
                                         const Tensor& act_seq_len, const NsaCompressAttributes& attributes,
                                         NsaCompressGradOutputs out, Backend backend) {
  static const Operator& op = get_operator("NsaCompressGrad");
  Call call = nsa_call(op, input, weight, act_seq_len, attributes);
  call.set_input("outputGrad", output_grad);
  run_into_each(call, backend, out.input_grad, out.weight_grad);
  return out;
}

MhcPreBackwardOutputs mhc_pre_backward(const MhcPreBackwardInputs& inputs,
                                       const MhcPreBackwardAttributes& attributes, MhcPreBackwardOutputs out,
                                       Backend backend) {
  static const Operator& op = get_operator("MhcPreBackward");
  Call call(op);
  call.set_input("x", inputs.x).set_input("phi", inputs.phi).set_input("alpha", inputs.alpha);
  call.set_input("grad_h_in", inputs.grad_h_in).set_input("grad_h_post", inputs.grad_h_post);
  call.set_input("grad_h_res", inputs.grad_h_res).set_input("inv_rms", inputs.inv_rms);
  call.set_input("h_mix", inputs.h_mix).set_input("h_pre", inputs.h_pre).set_input("h_post", inputs.h_post);
  if (inputs.gamma) call.set_input("gamma", *inputs.gamma);
  if (inputs.grad_x_post) call.set_input("grad_x_post", *inputs.grad_x_post);
  call.set_attribute("hc_eps", attributes.hc_eps);
  call.set_attribute("op_impl_mode", attributes.op_impl_mode);
  run_into_each(call, backend, out.grad_x, out.grad_phi, out.grad_alpha, out.grad_bias, out.grad_gamma);
  return out;
}

RmsNormDynamicMxQuantOutputs rms_norm_dynamic_mx_quant(const Tensor& x, const Tensor& gamma,
                                                       const std::optional<Tensor>& beta,
                                                       const RmsNormDynamicMxQuantAttributes& attributes,
                                                       RmsNormDynamicMxQuantOutputs out, Backend backend) {
  static const Operator& op = get_operator("RmsNormDynamicMxQuant");
  Call call(op);
  call.set_input("x", x).set_input("gamma", gamma);
  if (beta) call.set_input("beta", *beta);
  call.set_attribute("epsilon", attributes.epsilon);
  call.set_attribute("scale_alg", attributes.scale_alg);
  call.set_attribute("round_mode", attributes.round_mode);
  call.set_attribute("dst_type", static_cast<std::int64_t>(attributes.dst_type));
  call.set_attribute("output_rstd", attributes.output_rstd);
  run_into_each(call, backend, out.y, out.mxscale, out.rstd);
  return out;
}

}  // namespace npuref
