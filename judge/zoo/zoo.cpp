#include "npuref/judge/zoo/zoo.h"

#include "npuref/judge/zoo/layers.h"

namespace npuref::zoo {

std::string_view to_string(Kind kind) {
  constexpr std::string_view kNames[] = {
      "correct",         "narrow intermediate", "partial reduction", "floor for ceiling", "odd count",
      "short sequence",  "tail read as full",   "leak across rows",  "empty shard",       "wrong convention",
      "double rounding", "other algorithm",     "bit layout",        "index width",       "special values"};
  return kNames[static_cast<std::size_t>(kind)];
}

Specimens specimens_of(std::string_view op) {
  if (op == "AttentionUpdate") return attention_update();
  if (op == "AttentionWorkerCombine") return attention_worker_combine();
  if (op == "DynamicMxQuant") return dynamic_mx_quant();
  if (op == "MhcPre") return mhc_pre();
  if (op == "NsaCompress") return nsa_compress();
  if (op == "AntiMxQuant") return anti_mx_quant();
  if (op == "MhcPost") return mhc_post();
  if (op == "MhcPreBackward") return mhc_pre_backward();
  if (op == "MhcSinkhorn") return mhc_sinkhorn();
  if (op == "NsaCompressGrad") return nsa_compress_grad();
  if (op == "RmsNormDynamicMxQuant") return rms_norm_dynamic_mx_quant();
  return {};
}

}  // namespace npuref::zoo
