#include "npuref/cases/causes/variants.h"
#include "npuref/core/error.h"
#include "npuref/runtime/run.h"

namespace npuref::cases::causes::mhc_pre {
namespace {

void swap_epsilons(Call& call) {
  const float norm_eps = call.real("norm_eps");
  call.set_attribute("norm_eps", call.real("hc_eps")).set_attribute("hc_eps", norm_eps);
}

// Only the Ascend 950 has the mode.
void in_hf32(Call& call) {
  if (call.integer("op_impl_mode") == 1) throw Error("HF32 was asked for");
  call.set_soc(Soc::Ascend950).set_attribute("op_impl_mode", 1);
}

// Takes back what in_hf32() changes besides the precision.
double without_other_chips_eps(const Call& call, std::size_t output, std::int64_t /*index*/, double value) {
  const bool is_added = call.soc() == Soc::Ascend910B && call.input("alpha").size() == 2 &&
                        call.signature().outputs[output].name == "h_post";
  return is_added ? value - call.real("hc_eps") : value;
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

// hin's terms, weighted by the reference's h_pre for that one token.
class Streams {
 public:
  Terms operator()(const Call& call, std::int64_t index) {
    const Tensor& x = call.input("x");
    const Shape one = {1, x.shape().end()[-2], x.shape().back()};
    if (token_ != index / one[2]) {
      token_ = index / one[2];
      values_ = Tensor::view(x.dtype(), one, x.bytes().data() + token_ * byte_size(x.dtype(), one));
      weights_ = run(Call(call).set_input("x", values_).set_attribute("out_flag", 1), Backend::Reference)
                     .back()
                     .tensor;
    }
    Terms terms;
    for (std::int64_t i = 0; i < one[1]; ++i) {
      terms.push_back({element(weights_, i), element(values_, i * one[2] + index % one[2])});
    }
    return terms;
  }

 private:
  std::int64_t token_ = -1;
  Tensor values_;
  Tensor weights_;
};

}  // namespace

Causes all() {
  return {{{"norm_eps is left out", with_attribute("norm_eps", 0), nullptr, "", Explains::AnyValues},
           {"hc_eps is left out", with_attribute("hc_eps", 0), nullptr, "", Explains::AnyValues},
           {"norm_eps and hc_eps are swapped", swap_epsilons},
           {"the matmul is in HF32 (or TF32), as for op_impl_mode 1", in_hf32, nullptr, "",
            Explains::OrdinaryValues, without_other_chips_eps},
           {"the matmul is in float32, as for op_impl_mode 0", with_attribute("op_impl_mode", 0)},
           {"bias is ignored", with_each("bias", [](const auto&, auto) { return 0.0; })},
           {"alpha[0] scales every group", with_each("alpha", [](const auto& old, auto) { return old[0]; })},
           {"h_res is transposed", {}, transposed, "h_res"}},
          Streams()};
}

}  // namespace npuref::cases::causes::mhc_pre
