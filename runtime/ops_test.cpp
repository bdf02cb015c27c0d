#include "npuref/runtime/ops.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "npuref/core/convert.h"
#include "npuref/infer/schedule_context.h"

namespace npuref {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor ramp(DType dtype, const Shape& shape) {
  std::vector<double> values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i * 7 % 23) / 4 - 2;
  return from_doubles(dtype, shape, values);
}

void expect_outputs_of(const Call& call, const std::vector<Tensor>& outputs) {
  const NamedTensors expected = run(call);
  ASSERT_EQ(expected.size(), outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    EXPECT_TRUE(identical(outputs[i], expected[i].tensor)) << expected[i].name;
}

TEST(Ops, NsaCompress) {
  const Tensor output =
      nsa_compress(from_doubles(DType::Float16, {5, 1, 1}, {1, 2, 3, 4, 5}),
                   from_doubles(DType::Float16, {2, 1}, {1, 10}), from_doubles(DType::Int64, {2}, {3, 2}),
                   {.compress_block_size = 2, .compress_stride = 1, .act_seq_len_type = 1});
  EXPECT_THAT(to_doubles(output), ElementsAre(21, 32, 54));
}

TEST(Ops, AttentionWorkerCombineUpdatesItsStateInPlace) {
  Tensor context = Tensor::zeros(DType::Int8, {schedule_context::kBytes});
  schedule_context::kMicroBatchNum.write(context, 2);
  schedule_context::kTokenDataBytes.write(context, 8);
  schedule_context::kTokenInfoBytes.write(context, 16);
  const Tensor layer = from_doubles(DType::Int32, {1}, {4});
  const Tensor flags = from_doubles(DType::Int32, {2, 1, 2}, {1, 0, 1, 1});
  const auto step = [&] {
    return attention_worker_combine(context, from_doubles(DType::Float32, {1, 1}, {3}), layer,
                                    from_doubles(DType::BFloat16, {2, 1, 2, 1}, {0, 0, 2, 1}), flags,
                                    {.hidden_size = 1, .token_dtype = 1, .need_schedule = true},
                                    {{}, layer, context, flags});
  };
  EXPECT_THAT(to_doubles(step().y), ElementsAre(7));
  EXPECT_THAT(to_doubles(flags), ElementsAre(1, 0, 0, 0));
  EXPECT_THROW(step(), NotReady);
  EXPECT_THAT(to_doubles(layer), ElementsAre(5));
}

TEST(Ops, DynamicMxQuantHasTheSignaturesAttributes) {
  const Tensor x = ramp(DType::Float32, {8, 70});
  Call call = make_call("dynamic_mx_quant").set_input("x", x);
  DynamicMxQuantOutputs out = dynamic_mx_quant(x);
  expect_outputs_of(call, {out.y, out.mxscale});

  out = dynamic_mx_quant(
      x, {.axis = 0, .round_mode = "floor", .blocksize = 2, .scale_alg = 2, .dst_type_max = 3});
  call.set_attribute("axis", 0).set_attribute("round_mode", "floor").set_attribute("blocksize", 2);
  expect_outputs_of(call.set_attribute("scale_alg", 2).set_attribute("dst_type_max", 3),
                    {out.y, out.mxscale});
}

TEST(Ops, MhcPreHasTheSignaturesAttributes) {
  const Tensor x = from_doubles(DType::BFloat16, {1, 2, 1}, {1e-3, -2e-3});
  const Tensor phi = ramp(DType::Float32, {8, 2});
  const Tensor alpha = ramp(DType::Float32, {3});
  const Tensor bias = ramp(DType::Float32, {8});
  Call call = make_call("MhcPre").bind_inputs({{"x", x}, {"phi", phi}, {"alpha", alpha}, {"bias", bias}});
  EXPECT_FALSE(mhc_pre(x, phi, alpha, bias).h_pre.has_data());
  MhcPreOutputs out = mhc_pre(x, phi, alpha, bias, {}, {.out_flag = true});
  expect_outputs_of(call.set_attribute("out_flag", 1),
                    {out.hin, out.h_post, out.h_res, out.inv_rms, out.h_mix, out.h_pre});

  const Tensor gamma = ramp(DType::Float32, {2, 1});
  out = mhc_pre(x, phi, alpha, bias, gamma, {.out_flag = true, .norm_eps = 2, .hc_eps = 3});
  call.set_input("gamma", gamma).set_attribute("norm_eps", 2).set_attribute("hc_eps", 3);
  expect_outputs_of(call, {out.hin, out.h_post, out.h_res, out.inv_rms, out.h_mix, out.h_pre});
}

TEST(Ops, AnOutputMayBeAnInput) {
  for (const Backend backend : {Backend::Kernels, Backend::Reference}) {
    const Tensor lse = from_doubles(DType::Float32, {1}, {0});
    const Tensor second = from_doubles(DType::Float32, {1, 2}, {3, 6});
    attention_update({lse, lse}, {from_doubles(DType::Float32, {1, 2}, {1, 2}), second},
                     {.update_type = true}, {second, lse}, backend);
    EXPECT_THAT(to_doubles(second), ElementsAre(2, 4));
    EXPECT_NEAR(to_doubles(lse)[0], 0.693147, 1e-6);
  }
}

TEST(Ops, OutputMemoryMustFit) {
  const Tensor x = ramp(DType::BFloat16, {1, 4});
  const Tensor bytes = Tensor::zeros(DType::UInt8, {2});
  dynamic_mx_quant(x, {}, {.y = bytes});
  EXPECT_TRUE(identical(bytes.reinterpreted(DType::Float4E2M1, {1, 4}), dynamic_mx_quant(x).y));
  EXPECT_THAT([&] { dynamic_mx_quant(x, {.dst_type = DType::Float8E5M2}, {.y = bytes}); },
              ThrowsMessage<Error>(HasSubstr("y is uint8[2]; it must be float8_e5m2[1,4]")));
  EXPECT_THAT([&] { dynamic_mx_quant(x, {}, {bytes, bytes}); }, ThrowsMessage<Error>(HasSubstr("overlaps")));
}

class Concurrency : public testing::Test {
 protected:
  void SetUp() override { set_num_threads(3); }
  void TearDown() override { set_num_threads(0); }
  bool right() const { return identical(dynamic_mx_quant(x_).y, expected_); }

  Tensor x_ = ramp(DType::BFloat16, {512, 2048});
  Tensor expected_ = dynamic_mx_quant(x_).y;
};

TEST_F(Concurrency, SeveralThreads) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) threads.emplace_back([&] { EXPECT_TRUE(right()); });
}

TEST_F(Concurrency, InsideAnOpenMpRegion) {
  std::atomic<int> passes = 0;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 4; ++i) passes += right() ? 1 : 0;
  EXPECT_EQ(passes, 4);
}

TEST_F(Concurrency, AfterFork) {
  ASSERT_TRUE(right());
  EXPECT_EXIT((alarm(60), _exit(right() ? 0 : 1)), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace npuref
