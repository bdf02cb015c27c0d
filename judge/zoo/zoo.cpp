#include "npuref/judge/zoo/zoo.h"

#include "npuref/judge/zoo/layers.h"

namespace npuref::zoo {

// clang-format off
namespace anti_mx_quant { Specimens specimens(); }
namespace attention_update { Specimens specimens(); }
namespace attention_worker_combine { Specimens specimens(); }
namespace dynamic_mx_quant { Specimens specimens(); }
namespace mhc_post { Specimens specimens(); }
namespace mhc_pre { Specimens specimens(); }
namespace mhc_pre_backward { Specimens specimens(); }
namespace mhc_sinkhorn { Specimens specimens(); }
namespace nsa_compress { Specimens specimens(); }
namespace nsa_compress_grad { Specimens specimens(); }
namespace rms_norm_dynamic_mx_quant { Specimens specimens(); }
// clang-format on

std::string_view to_string(Kind kind) {
  constexpr std::string_view kNames[] = {
      "correct",         "narrow intermediate", "partial reduction", "floor for ceiling", "odd count",
      "short sequence",  "tail read as full",   "leak across rows",  "empty shard",       "wrong convention",
      "double rounding", "other algorithm",     "bit layout",        "index width",       "special values"};
  return kNames[static_cast<std::size_t>(kind)];
}

Specimens specimens_of(std::string_view op) {
  if (op == "AttentionUpdate") return attention_update::specimens();
  if (op == "AttentionWorkerCombine") return attention_worker_combine::specimens();
  if (op == "DynamicMxQuant") return dynamic_mx_quant::specimens();
  if (op == "MhcPre") return mhc_pre::specimens();
  if (op == "NsaCompress") return nsa_compress::specimens();
  if (op == "AntiMxQuant") return anti_mx_quant::specimens();
  if (op == "MhcPost") return mhc_post::specimens();
  if (op == "MhcPreBackward") return mhc_pre_backward::specimens();
  if (op == "MhcSinkhorn") return mhc_sinkhorn::specimens();
  if (op == "NsaCompressGrad") return nsa_compress_grad::specimens();
  if (op == "RmsNormDynamicMxQuant") return rms_norm_dynamic_mx_quant::specimens();
  return {};
}

}  // namespace npuref::zoo
