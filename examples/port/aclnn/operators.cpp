// The aclnn call for each operator whose header this release has. The oldest version that takes a case is
// used.
#include "device_call.h"
#include "npuref/infer/schedule_context.h"

#define PHASES(name) name##GetWorkspaceSize, name

#if __has_include("aclnnop/aclnn_attention_update.h")
#include "aclnnop/aclnn_attention_update.h"
const Launcher kAttentionUpdate("AttentionUpdate", [](DeviceCall& c) {
  return c.run(PHASES(aclnnAttentionUpdate), c.list("lse"), c.list("go"), c.integer("update_type"),
               c.output("output"), c.output("lse_m"));
});
#endif

#if __has_include("aclnnop/aclnn_attention_worker_combine.h")
#include "aclnnop/aclnn_attention_worker_combine.h"
// The device finds the tokens by their addresses in the context, and changes the context and the flags in
// place.
const Launcher kAttentionWorkerCombine("AttentionWorkerCombine", [](DeviceCall& c) {
  using namespace npuref::schedule_context;
  const npuref::Call& call = c.call();
  const npuref::Tensor& given = call.input("schedule_context");
  void* flags = call.has_input("token_info") ? c.upload(call.input("token_info")) : nullptr;
  npuref::Tensor context = given.clone();
  kTokenInfoAddress.write(context, reinterpret_cast<std::uintptr_t>(flags));
  kTokenDataAddress.write(context, reinterpret_cast<std::uintptr_t>(c.upload(call.input("token_data"))));
  void* on_device = c.upload(context);

  // A case may hold E8M0 scales as plain bytes.
  const npuref::Tensor& scales = call.input("expert_scales");
  const npuref::DType scale_type = c.integer("token_dtype") < 2 ? scales.dtype() : npuref::DType::Float8E8M0;
  c.run(PHASES(aclnnAttentionWorkerCombine), c.describe(context, on_device),
        c.describe(scales.reinterpreted(scale_type, scales.shape()), c.upload(scales)), c.input("layer_id"),
        c.integer("hidden_size"), c.integer("token_dtype"), c.integer("need_schedule"), c.output("y"),
        c.output("next_layer_id"));

  context = c.download(context, on_device);
  for (const auto address : {kTokenInfoAddress, kTokenDataAddress})
    address.write(context, address.read(given));
  c.add_result("schedule_context_out", context);
  if (call.has_input("token_info"))
    c.add_result("token_info_out", c.download(call.input("token_info"), flags));
  return true;
});
#endif

bool run_dynamic_mx_quant(DeviceCall& c, auto prepare, auto launch, auto... newer) {
  return c.run(prepare, launch, c.input("x"), c.integer("axis"), c.text("round_mode"), c.integer("dst_type"),
               c.integer("blocksize"), c.integer("scale_alg"), newer..., c.output("y"), c.output("mxscale"));
}

#if __has_include("aclnnop/aclnn_dynamic_mx_quant.h")
#include "aclnnop/aclnn_dynamic_mx_quant.h"
const Launcher kDynamicMxQuant("DynamicMxQuant", [](DeviceCall& c) {
  return c.integer("scale_alg") != 2 && c.real("dst_type_max") == 0 && c.real("max_low_bound") == 0 &&
         run_dynamic_mx_quant(c, PHASES(aclnnDynamicMxQuant));
});
#endif

#if __has_include("aclnnop/aclnn_dynamic_mx_quant_v2.h")
#include "aclnnop/aclnn_dynamic_mx_quant_v2.h"
const Launcher kDynamicMxQuantV2("DynamicMxQuant", [](DeviceCall& c) {
  return c.real("max_low_bound") == 0 &&
         run_dynamic_mx_quant(c, PHASES(aclnnDynamicMxQuantV2), c.real("dst_type_max"));
});
#endif

#if __has_include("aclnnop/aclnn_dynamic_mx_quant_v3.h")
#include "aclnnop/aclnn_dynamic_mx_quant_v3.h"
const Launcher kDynamicMxQuantV3("DynamicMxQuant", [](DeviceCall& c) {
  return run_dynamic_mx_quant(c, PHASES(aclnnDynamicMxQuantV3), c.real("dst_type_max"),
                              c.real("max_low_bound"));
});
#endif

bool run_mhc_pre(DeviceCall& c, auto prepare, auto launch, auto... newer) {
  return c.run(prepare, launch, c.input("x"), c.input("phi"), c.input("alpha"), c.input("bias"),
               c.input("gamma"), c.real("norm_eps"), c.real("hc_eps"), newer..., c.output("hin"),
               c.output("h_post"), c.output("h_res"), c.output("inv_rms"), c.output("h_mix"),
               c.output("h_pre"));
}

#if __has_include("aclnnop/aclnn_mhc_pre.h")
#include "aclnnop/aclnn_mhc_pre.h"
const Launcher kMhcPre("MhcPre", [](DeviceCall& c) {
  return c.integer("op_impl_mode") == 0 && run_mhc_pre(c, PHASES(aclnnMhcPre));
});
#endif

#if __has_include("aclnnop/aclnn_mhc_pre_v2.h")
#include "aclnnop/aclnn_mhc_pre_v2.h"
const Launcher kMhcPreV2("MhcPre", [](DeviceCall& c) {
  return run_mhc_pre(c, PHASES(aclnnMhcPreV2), c.integer("op_impl_mode"));
});
#endif

#if __has_include("aclnnop/aclnn_nsa_compress.h")
#include "aclnnop/aclnn_nsa_compress.h"
const Launcher kNsaCompress("NsaCompress", [](DeviceCall& c) {
  return c.run(PHASES(aclnnNsaCompress), c.input("input"), c.input("weight"), c.array("actSeqLen"),
               c.text("layout"), c.integer("compressBlockSize"), c.integer("compressStride"),
               c.integer("actSeqLenType"), c.output("output"));
});
#endif

#if __has_include("aclnnop/aclnn_anti_mx_quant.h")
#include "aclnnop/aclnn_anti_mx_quant.h"
const Launcher kAntiMxQuant("AntiMxQuant", [](DeviceCall& c) {
  return c.run(PHASES(aclnnAntiMxQuant), c.input("x"), c.input("mxscale"), c.integer("axis"),
               c.integer("dst_type"), c.output("y"));
});
#endif

#if __has_include("aclnnop/aclnn_mhc_post.h")
#include "aclnnop/aclnn_mhc_post.h"
const Launcher kMhcPost("MhcPost", [](DeviceCall& c) {
  return c.run(PHASES(aclnnMhcPost), c.input("x"), c.input("h_res"), c.input("h_out"), c.input("h_post"),
               c.output("y"));
});
#endif

bool run_mhc_pre_backward(DeviceCall& c, auto prepare, auto launch, auto... newer) {
  return c.run(prepare, launch, c.input("x"), c.input("phi"), c.input("alpha"), c.input("grad_h_in"),
               c.input("grad_h_post"), c.input("grad_h_res"), c.input("inv_rms"), c.input("h_mix"),
               c.input("h_pre"), c.input("h_post"), c.input("gamma"), c.input("grad_x_post"),
               c.real("hc_eps"), newer..., c.output("grad_x"), c.output("grad_phi"), c.output("grad_alpha"),
               c.output("grad_bias"), c.output("grad_gamma"));
}

#if __has_include("aclnnop/aclnn_mhc_pre_backward.h")
#include "aclnnop/aclnn_mhc_pre_backward.h"
const Launcher kMhcPreBackward("MhcPreBackward", [](DeviceCall& c) {
  return c.integer("op_impl_mode") == 0 && run_mhc_pre_backward(c, PHASES(aclnnMhcPreBackward));
});
#endif

#if __has_include("aclnnop/aclnn_mhc_pre_backward_v2.h")
#include "aclnnop/aclnn_mhc_pre_backward_v2.h"
const Launcher kMhcPreBackwardV2("MhcPreBackward", [](DeviceCall& c) {
  return run_mhc_pre_backward(c, PHASES(aclnnMhcPreBackwardV2), c.integer("op_impl_mode"));
});
#endif

#if __has_include("aclnnop/aclnn_mhc_sinkhorn.h")
#include "aclnnop/aclnn_mhc_sinkhorn.h"
const Launcher kMhcSinkhorn("MhcSinkhorn", [](DeviceCall& c) {
  return c.run(PHASES(aclnnMhcSinkhorn), c.input("h_res"), c.real("eps"), c.integer("num_iters"),
               c.output("y"), c.output("norm_out"), c.output("sum_out"));
});
#endif

#if __has_include("aclnnop/aclnn_nsa_compress_grad.h")
#include "aclnnop/aclnn_nsa_compress_grad.h"
const Launcher kNsaCompressGrad("NsaCompressGrad", [](DeviceCall& c) {
  return c.run(PHASES(aclnnNsaCompressGrad), c.input("outputGrad"), c.input("input"), c.input("weight"),
               c.array("actSeqLen"), c.integer("compressBlockSize"), c.integer("compressStride"),
               c.integer("actSeqLenType"), c.text("layoutOptional"), c.output("inputGrad"),
               c.output("weightGrad"));
});
#endif

#if __has_include("aclnnop/aclnn_rms_norm_dynamic_mx_quant.h")
#include "aclnnop/aclnn_rms_norm_dynamic_mx_quant.h"
const Launcher kRmsNormDynamicMxQuant("RmsNormDynamicMxQuant", [](DeviceCall& c) {
  return c.run(PHASES(aclnnRmsNormDynamicMxQuant), c.input("x"), c.input("gamma"), c.input("beta"),
               c.real("epsilon"), c.integer("scale_alg"), c.text("round_mode"), c.integer("dst_type"),
               c.call().flag("output_rstd"), c.output("y"), c.output("mxscale"), c.output("rstd"));
});
#endif
