#include "npuref/core/float_format.h"
#include "npuref/verify/causes/variants.h"

namespace npuref::verify::causes {
namespace {

void swap_epsilons(Call& call) {
  const float norm_eps = call.real("norm_eps");
  call.set_attribute("norm_eps", call.real("hc_eps")).set_attribute("hc_eps", norm_eps);
}

std::function<void(Call&)> with_each(std::string_view input,
                                     double (*value_at)(const std::vector<double>&, std::int64_t)) {
  return [=](Call& call) { rewrite(call.list(input).front(), value_at); };
}

std::int64_t transposed(const Call& call, const Shape& shape, std::int64_t index) {
  if (shape.size() != call.input("x").shape().size()) return index;
  const std::int64_t n = shape.back();
  return index - index % (n * n) + index % n * n + index / n % n;
}

}  // namespace

Variants mhc_pre() {
  return {{{"norm_eps is left out", with_attribute("norm_eps", 0)},
           {"hc_eps is left out", with_attribute("hc_eps", 0)},
           {"norm_eps is fixed at its default", with_attribute("norm_eps", {})},
           {"hc_eps is fixed at its default", with_attribute("hc_eps", {})},
           {"norm_eps and hc_eps are swapped", swap_epsilons},
           {"the matmul is in HF32 (or TF32), as for op_impl_mode 1",
            [](Call& call) { call.set_soc(Soc::Ascend950).set_attribute("op_impl_mode", 1); }},
           {"the matmul is in float32, as for op_impl_mode 0", with_attribute("op_impl_mode", 0)},
           {"phi is rounded to bfloat16",
            with_each("phi", [](const auto& old, auto i) { return kBFloat16.round(old[i]); })},
           {"gamma is ignored", [](Call& call) { call.list("gamma").clear(); }},
           {"bias is ignored", with_each("bias", [](const auto&, auto) { return 0.0; })},
           {"alpha[0] scales every group", with_each("alpha", [](const auto& old, auto) { return old[0]; })},
           {"h_res is transposed", {}, transposed, "h_res"}}};
}

}  // namespace npuref::verify::causes
