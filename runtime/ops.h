#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npuref/core/error.h"
#include "npuref/core/parallel.h"
#include "npuref/runtime/run.h"

// The operators as typed functions:
//
//   const auto x = npuref::Tensor::view(npuref::DType::BFloat16, {8, 64}, data);
//   const auto [y, mxscale] = npuref::dynamic_mx_quant(x, {.dst_type = npuref::DType::Float8E4M3});
//
// Outputs are allocated, unless `out` holds views of the caller's memory; run_into() has the rules for those.
// An output that the attributes leave unproduced comes back as it was passed. Invalid input throws
// InvalidInput before anything is written. Any number of threads may call at once, inside an OpenMP region or
// after fork.
namespace npuref {

struct NsaCompressAttributes {
  std::int64_t compress_block_size = 0;  // required
  std::int64_t compress_stride = 0;      // required
  std::int64_t act_seq_len_type = 0;     // 0 cumulative end offsets, 1 plain lengths
};

// input [T, N, D], weight [compress_block_size, N] and int64 act_seq_len [B] give [windows, N, D].
Tensor nsa_compress(const Tensor& input, const Tensor& weight, const Tensor& act_seq_len,
                    const NsaCompressAttributes& attributes, Tensor out = {},
                    Backend backend = Backend::Kernels);

struct AttentionWorkerCombineAttributes {
  std::int64_t hidden_size = 0;  // required
  std::int64_t token_dtype = 0;  // 0 float16, 1 bfloat16, 2 e5m2, 3 e4m3fn, 4 e2m1 (as uint8)
  bool need_schedule = false;
};

struct AttentionWorkerCombineOutputs {
  Tensor y, next_layer_id, schedule_context_out, token_info_out;
};

// token_data [M, R, K+1, H] and token_info [M, R, K+1] stand for the buffers that the context points to.
// Throws NotReady if need_schedule is set and a token has not arrived.
AttentionWorkerCombineOutputs attention_worker_combine(const Tensor& schedule_context,
                                                       const Tensor& expert_scales, const Tensor& layer_id,
                                                       const Tensor& token_data,
                                                       const std::optional<Tensor>& token_info,
                                                       const AttentionWorkerCombineAttributes& attributes,
                                                       AttentionWorkerCombineOutputs out = {},
                                                       Backend backend = Backend::Kernels);

struct DynamicMxQuantAttributes {
  std::int64_t axis = -1;
  std::string round_mode = "rint";  // or "round" or "floor"
  DType dst_type = DType::Float4E2M1;
  std::int64_t blocksize = 32;
  std::int64_t scale_alg = 0;
  float dst_type_max = 0;
  float max_low_bound = 0;
};

struct DynamicMxQuantOutputs {
  Tensor y, mxscale;
};

// FP4 is packed two to a byte, the earlier element in the low nibble.
DynamicMxQuantOutputs dynamic_mx_quant(const Tensor& x, const DynamicMxQuantAttributes& attributes = {},
                                       DynamicMxQuantOutputs out = {}, Backend backend = Backend::Kernels);

struct AttentionUpdateAttributes {
  bool update_type = false;  // also produce lse_m
};

struct AttentionUpdateOutputs {
  Tensor output, lse_m;
};

// Each shard has a float32 lse [N] and a go [N, D].
AttentionUpdateOutputs attention_update(std::vector<Tensor> lse, std::vector<Tensor> go,
                                        const AttentionUpdateAttributes& attributes = {},
                                        AttentionUpdateOutputs out = {}, Backend backend = Backend::Kernels);

struct MhcPreAttributes {
  bool out_flag = false;  // also produce inv_rms, h_mix and h_pre
  float norm_eps = 1e-6F;
  float hc_eps = 1e-6F;
  std::int64_t op_impl_mode = 0;
};

struct MhcPreOutputs {
  Tensor hin, h_post, h_res, inv_rms, h_mix, h_pre;
};

// x is [T, n, D] or [B, S, n, D]; phi [K, n*D], alpha [3] or [2], bias [K] and gamma [n, D] are float32.
MhcPreOutputs mhc_pre(const Tensor& x, const Tensor& phi, const Tensor& alpha, const Tensor& bias,
                      const std::optional<Tensor>& gamma = {}, const MhcPreAttributes& attributes = {},
                      MhcPreOutputs out = {}, Backend backend = Backend::Kernels);

// x is [T, n, D] or [B, S, n, D], and h_out [..., D]; h_res [..., n, n] and h_post [..., n] are float32.
Tensor mhc_post(const Tensor& x, const std::optional<Tensor>& h_res, const Tensor& h_out,
                const Tensor& h_post, Tensor out = {}, Backend backend = Backend::Kernels);

struct MhcSinkhornAttributes {
  float eps = 1e-6F;
  std::int64_t num_iters = 20;
  bool out_flag = false;  // also produce norm_out and sum_out
};

struct MhcSinkhornOutputs {
  Tensor y, norm_out, sum_out;
};

// h_res is float32 [T, n, n] or [B, S, n, n].
MhcSinkhornOutputs mhc_sinkhorn(const Tensor& h_res, const MhcSinkhornAttributes& attributes = {},
                                MhcSinkhornOutputs out = {}, Backend backend = Backend::Kernels);

struct AntiMxQuantAttributes {
  std::int64_t axis = -1;
  DType dst_type = DType::BFloat16;
};

// x and mxscale are what dynamic_mx_quant() gives for blocks of 32.
Tensor anti_mx_quant(const Tensor& x, const Tensor& mxscale, const AntiMxQuantAttributes& attributes = {},
                     Tensor out = {}, Backend backend = Backend::Kernels);

struct NsaCompressGradOutputs {
  Tensor input_grad, weight_grad;
};

// output_grad is shaped as the result of nsa_compress() for the other arguments.
NsaCompressGradOutputs nsa_compress_grad(const Tensor& output_grad, const Tensor& input, const Tensor& weight,
                                         const Tensor& act_seq_len, const NsaCompressAttributes& attributes,
                                         NsaCompressGradOutputs out = {}, Backend backend = Backend::Kernels);

struct MhcPreBackwardInputs {
  Tensor x, phi, alpha;                       // as mhc_pre() took them
  Tensor grad_h_in, grad_h_post, grad_h_res;  // shaped as its hin, h_post and h_res
  Tensor inv_rms, h_mix, h_pre, h_post;       // as it gave them, with out_flag
  std::optional<Tensor> gamma;
  std::optional<Tensor> grad_x_post;  // added to grad_x
};

struct MhcPreBackwardAttributes {
  float hc_eps = 1e-6F;
  std::int64_t op_impl_mode = 0;
};

struct MhcPreBackwardOutputs {
  Tensor grad_x, grad_phi, grad_alpha, grad_bias, grad_gamma;
};

MhcPreBackwardOutputs mhc_pre_backward(const MhcPreBackwardInputs& inputs,
                                       const MhcPreBackwardAttributes& attributes = {},
                                       MhcPreBackwardOutputs out = {}, Backend backend = Backend::Kernels);

struct RmsNormDynamicMxQuantAttributes {
  float epsilon = 1e-6F;
  std::int64_t scale_alg = 0;
  std::string round_mode = "rint";  // or "round" or "floor"
  DType dst_type = DType::Float4E2M1;
  bool output_rstd = false;
};

struct RmsNormDynamicMxQuantOutputs {
  Tensor y, mxscale, rstd;
};

// x is [..., D]; gamma and beta are [D].
RmsNormDynamicMxQuantOutputs rms_norm_dynamic_mx_quant(const Tensor& x, const Tensor& gamma,
                                                       const std::optional<Tensor>& beta = {},
                                                       const RmsNormDynamicMxQuantAttributes& attributes = {},
                                                       RmsNormDynamicMxQuantOutputs out = {},
                                                       Backend backend = Backend::Kernels);

}  // namespace npuref
