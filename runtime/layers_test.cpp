// Operators that must agree with each other, through their typed functions.
#include <gmock/gmock.h>

#include <cmath>

#include "npuref/cases/data.h"
#include "npuref/cases/laws/runner.h"
#include "npuref/core/convert.h"
#include "npuref/runtime/ops.h"

namespace npuref {
namespace {

using enum DType;
using cases::inner_product;
using testing::ElementsAre;

class Layers : public testing::TestWithParam<Backend> {
 protected:
  Tensor normal(DType dtype, const Shape& shape, double spread = 1, double mean = 0) {
    return cases::generate(Tensor::placeholder(dtype, shape),
                           [&](std::int64_t) { return mean + spread * cases::bell(random_); });
  }

  cases::Random random_{1};
};

TEST_P(Layers, MhcPostAppliesTheMatrixTransposed) {
  const Tensor x = from_doubles(BFloat16, {1, 2, 1}, {1, 10});
  const Tensor h_out = from_doubles(BFloat16, {1, 1}, {100});
  const Tensor h_post = from_doubles(Float32, {1, 2}, {1, 2});
  const Tensor h_res = from_doubles(Float32, {1, 2, 2}, {1, 2, 3, 4});
  EXPECT_THAT(to_doubles(mhc_post(x, h_res, h_out, h_post, {}, GetParam())), ElementsAre(131, 242));
  EXPECT_THAT(to_doubles(mhc_post(x, {}, h_out, h_post, {}, GetParam())), ElementsAre(101, 210));
}

// The softmax is [[1/2, 1/2], [1, 0]]; with eps its columns add up to 2 and 1.
TEST_P(Layers, MhcSinkhornSavesTheSoftmaxWithoutEps) {
  const auto [y, norms, sums] = mhc_sinkhorn(from_doubles(Float32, {1, 2, 2}, {3, 3, 0, -INFINITY}),
                                             {.eps = 0.25, .num_iters = 1, .out_flag = true}, {}, GetParam());
  EXPECT_THAT(to_doubles(y), testing::Pointwise(testing::DoubleNear(1e-6), {1.0 / 3, 0.6, 5.0 / 9, 0.2}));
  const std::vector<double> steps = to_doubles(norms);
  ASSERT_EQ(steps.size(), 32);
  EXPECT_THAT((std::array{steps[0], steps[1], steps[8], steps[9], steps[25]}),
              ElementsAre(0.5, 0.5, 1, 0, to_doubles(y)[3]));
  EXPECT_EQ(to_doubles(sums)[8], 2.25);
}

TEST_P(Layers, AntiMxQuantRestoresWhatQuantisesToItself) {
  for (const DType dst_type : {Float8E4M3, Float8E5M2, Float4E2M1, Float4E1M2}) {
    for (const std::int64_t axis : {0, 1, 2}) {
      const auto [y, scales] =
          dynamic_mx_quant(normal(Float32, {33, 3, 129}, 100), {.axis = axis, .dst_type = dst_type});
      const Tensor restored = anti_mx_quant(y, scales, {.axis = axis, .dst_type = Float32}, {}, GetParam());
      const DynamicMxQuantOutputs again = dynamic_mx_quant(restored, {.axis = axis, .dst_type = dst_type});
      EXPECT_TRUE(identical(again.y, y) && identical(again.mxscale, scales)) << to_string(dst_type) << axis;
    }
  }
}

// With x of 2 and no epsilon, the normalised row is gamma.
TEST_P(Layers, FusedQuantiserRoundsToTheDtypeOfXFirst) {
  const Tensor gamma = normal(Float32, {4000});
  const auto [y, scales, rstd] =
      rms_norm_dynamic_mx_quant(normal(BFloat16, {4000}, 0, 2), gamma, {},
                                {.epsilon = 0, .dst_type = Float8E4M3, .output_rstd = true}, {}, GetParam());
  const DynamicMxQuantOutputs expected =
      dynamic_mx_quant(from_doubles(BFloat16, {4000}, to_doubles(gamma)), {.dst_type = Float8E4M3});
  EXPECT_TRUE(identical(y, expected.y) && identical(scales, expected.mxscale));
  EXPECT_FALSE(identical(y, dynamic_mx_quant(gamma, {.dst_type = Float8E4M3}).y));
  EXPECT_THAT(to_doubles(rstd), ElementsAre(0.5));
}

// On small whole numbers every sum is exact.
TEST_P(Layers, NsaCompressGradIsTheTransposeOfNsaCompress) {
  const auto whole = [&](const Shape& shape) {
    return cases::generate(Tensor::placeholder(Float16, shape), cases::Pattern::Integers, random_, {});
  };
  const Tensor lengths = Tensor::of<std::int64_t>(Int64, {12, 15, 31});
  const NsaCompressAttributes windows{.compress_block_size = 5, .compress_stride = 2};
  const Tensor input = whole({31, 3, 7});
  const Tensor weight = whole({5, 3});
  const Tensor gradient = whole(nsa_compress(input, weight, lengths, windows).shape());
  const auto [d_input, d_weight] =
      nsa_compress_grad(gradient, input, weight, lengths, windows, {}, GetParam());
  const Tensor other_input = whole(input.shape());
  const Tensor other_weight = whole(weight.shape());
  EXPECT_EQ(inner_product(d_input, other_input),
            inner_product(gradient, nsa_compress(other_input, weight, lengths, windows)));
  EXPECT_EQ(inner_product(d_weight, other_weight),
            inner_product(gradient, nsa_compress(input, other_weight, lengths, windows)));
}

// The loss leaves hin's rounding out, by merging the streams itself.
double mhc_loss(const std::vector<Tensor>& operands, const MhcPreBackwardInputs& gradients) {
  const MhcPreOutputs out = mhc_pre(operands[0], operands[1], operands[2], operands[3], operands[4],
                                    {.out_flag = true, .hc_eps = 0.125}, {}, Backend::Reference);
  const std::vector<double> x = to_doubles(operands[0]);
  const std::vector<double> h_pre = to_doubles(out.h_pre);
  const std::vector<double> d_hin = to_doubles(gradients.grad_h_in);
  const std::size_t width = x.size() / h_pre.size();
  const std::size_t length = operands[4].size();
  double loss =
      inner_product(out.h_post, gradients.grad_h_post) + inner_product(out.h_res, gradients.grad_h_res);
  for (std::size_t i = 0; i < x.size(); ++i)
    loss += h_pre[i / width] * x[i] * d_hin[i / length * width + i % width];
  return loss;
}

TEST_P(Layers, MhcPreBackwardHasTheSlopesOfMhcPreInEveryForm) {
  for (const std::int64_t mixes : {6 + 9, 6 + 6, 6}) {
    const std::vector<Tensor> operands = {normal(Float16, {2, 3, 4}), normal(Float32, {mixes, 12}, 0.3),
                                          normal(Float32, {mixes == 6 ? 2 : 3}, 0.2, 1),
                                          normal(Float32, {mixes}), normal(Float32, {3, 4}, 0.3, 1)};
    const MhcPreOutputs saved = mhc_pre(operands[0], operands[1], operands[2], operands[3], operands[4],
                                        {.out_flag = true, .hc_eps = 0.125});
    const MhcPreBackwardInputs inputs{operands[0],
                                      operands[1],
                                      operands[2],
                                      normal(Float16, {2, 4}),
                                      normal(Float32, {2, 3}),
                                      normal(Float32, saved.h_res.shape()),
                                      saved.inv_rms,
                                      saved.h_mix,
                                      saved.h_pre,
                                      saved.h_post,
                                      operands[4]};
    const auto [d_x, d_phi, d_alpha, d_bias, d_gamma] =
        mhc_pre_backward(inputs, {.hc_eps = 0.125}, {}, GetParam());
    for (std::size_t operand = 0; const Tensor& gradient : {d_x, d_phi, d_alpha, d_bias, d_gamma}) {
      const std::vector<double> values = to_doubles(operands[operand]);
      for (std::size_t i = 0; i < values.size(); i += 1 + values.size() / 20) {
        const auto at = [&](double step) {
          std::vector<Tensor> moved = operands;
          moved[operand] = operands[operand].clone();
          write_values(moved[operand], i, std::array{values[i] + step});
          return std::pair(to_doubles(moved[operand])[i], mhc_loss(moved, inputs));
        };
        const auto [low, high] = std::pair(at(-0x1p-7), at(0x1p-7));
        const double slope = (high.second - low.second) / (high.first - low.first);
        EXPECT_NEAR(to_doubles(gradient)[i], slope, 2e-3 * (1 + std::abs(slope)))
            << mixes << " " << operand << " " << i;
      }
      ++operand;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Layers, testing::Values(Backend::Kernels, Backend::Reference),
                         [](const auto& test) {
                           return test.param == Backend::Kernels ? "Kernels" : "Reference";
                         });

}  // namespace
}  // namespace npuref
