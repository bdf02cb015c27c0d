#include "npuref/judge/judge.h"

#include <gmock/gmock.h>

#include <cmath>

#include "npuref/cases/recipe.h"
#include "npuref/core/convert.h"
#include "npuref/runtime/run.h"

namespace npuref::verify {
namespace {

using testing::HasSubstr;

// One window of one element: the sum of `terms`.
Call sum_of(const std::vector<double>& terms) {
  const auto count = std::ssize(terms);
  return make_call("NsaCompress")
      .set_input("input", from_doubles(DType::BFloat16, {count, 1, 1}, terms))
      .set_input("weight", from_doubles(DType::BFloat16, {count, 1}, std::vector(count, 1.0)))
      .set_input("actSeqLen", Tensor::of<std::int64_t>(DType::Int64, {count}))
      .set_attribute("compressBlockSize", count)
      .set_attribute("compressStride", 1);
}

OutputJudgement judged(const std::vector<double>& terms, double got) {
  return judge(sum_of(terms), {{"output", from_doubles(DType::BFloat16, {1, 1, 1}, {got})}}).outputs.at(0);
}

TEST(Judge, AllowsNoSecondRoundingWithoutCause) {
  EXPECT_FALSE(judged({256, 1.5}, 258).failed);
  const OutputJudgement truncated = judged({256, 1.5}, 256);
  ASSERT_EQ(truncated.wrong, 1);
  EXPECT_EQ(truncated.worst[0].expected, 258);
  EXPECT_EQ(truncated.worst[0].actual, 256);
}

TEST(Judge, AllowsWhatCancellationCanLose) {
  EXPECT_FALSE(judged({0x1p30, 1, -0x1p30}, 0).failed);
  EXPECT_TRUE(judged({0x1p30, 1, -0x1p30}, 256).failed);
}

TEST(Judge, WarnsOfTheOtherNeighbourOfATie) {
  EXPECT_EQ(judged({256, 1}, 258).other_ties, 0);
  EXPECT_EQ(judged({256, 1}, 256).other_ties, 1);
  EXPECT_FALSE(judged({256, 1}, 256).failed);
}

TEST(Judge, DoesNotWarnOfATieThatAFloat32SumCanMiss) {
  const OutputJudgement short_sum = judged({0x1p25, 1, -0x1p25, 256}, 256);
  EXPECT_FALSE(short_sum.failed);
  EXPECT_EQ(short_sum.other_ties, 0);
  EXPECT_EQ(judged({0x1p22, 1, -0x1p22, 256}, 256).other_ties, 1);
}

TEST(Judge, AcceptsATieThatOnlyTheFloat32SumLandsOn) {
  // The first product is a float16 tie, and float32 loses the second beside it.
  Call call = sum_of({1, 1});
  call.set_input("input", from_doubles(DType::Float16, {2, 1, 1}, {1 + 0x1p-5, 0x1p-24}));
  call.set_input("weight", from_doubles(DType::Float16, {2, 1}, {1 + 0x1p-6, 1}));
  EXPECT_TRUE(
      judge(call, {{"output", from_doubles(DType::Float16, {1, 1, 1}, {1 + 0x1p-5 + 0x1p-6})}}).passed());
}

TEST(Judge, MatchesSpecialValuesOnlyWithThemselves) {
  EXPECT_FALSE(judged({INFINITY, -INFINITY}, -NAN).failed);
  EXPECT_FALSE(judged({1, -1}, -0.0).failed);
  EXPECT_TRUE(judged({1, 1}, NAN).failed);
  EXPECT_TRUE(judged({NAN, 1}, 1).failed);
  EXPECT_TRUE(judged({INFINITY, 1}, kBFloat16.max()).failed);
  EXPECT_TRUE(judged({INFINITY, 1}, -INFINITY).failed);
}

Call quantising(const std::vector<double>& x) {
  return make_call("DynamicMxQuant").set_input("x", from_doubles(DType::BFloat16, {1, std::ssize(x)}, x));
}

Judgement judged_codes(const Call& call, const Shape& shape, const std::vector<std::uint8_t>& y) {
  return judge(call, {{"y", Tensor::of(DType::UInt8, y).reinterpreted(DType::UInt8, shape)}, run(call)[1]});
}

TEST(Judge, TakesFp4AsBytesPackedOrNot) {
  const Call call = quantising({6, -0.0, 1, -3});
  EXPECT_TRUE(judged_codes(call, {1, 4}, {7, 8, 2, 13}).passed());
  EXPECT_TRUE(judged_codes(call, {1, 2}, {0x87, 0xD2}).passed());
  EXPECT_TRUE(judged_codes(call, {2}, {0x87, 0xD2}).passed());
  EXPECT_EQ(judged_codes(call, {1, 4}, {7, 0, 2, 13}).outputs[0].wrong, 1) << "the sign of a zero counts";
  EXPECT_THAT(judged_codes(call, {1, 4}, {7, 8, 2, 0x1D}).summary(), HasSubstr("below 16"));
  EXPECT_THAT(judged_codes(call, {1}, {0x87}).summary(),
              HasSubstr("y is uint8[1]; it must be float4_e2m1[1,4]"));
}

TEST(Judge, ReportsElementsUnderANaNScaleApart) {
  const Judgement judgement = judged_codes(quantising({NAN, 1}), {1, 2}, {0, 7});
  EXPECT_TRUE(judgement.passed());
  EXPECT_EQ(judgement.outputs[0].unspecified, 1);
}

TEST(Judge, FailsAMissingOrWronglyTypedOutput) {
  const Call call = sum_of({1});
  EXPECT_EQ(judge(call, {}).summary(), "output is missing");
  EXPECT_FALSE(judge(call, {{"output", from_doubles(DType::Float32, {1, 1, 1}, {1})}}).passed());
  EXPECT_FALSE(judge(call, {{"output", from_doubles(DType::BFloat16, {1}, {1})}}).passed());
  EXPECT_FALSE(judge(call, {{"output", Tensor::placeholder(DType::BFloat16, {1, 1, 1})}}).passed());
}

Call mhc_call(std::int64_t tokens, std::int64_t width) {
  cases::Recipe recipe{make_call("MhcPre"), cases::Pattern::Normal};
  recipe.call.set_input("x", Tensor::placeholder(DType::BFloat16, {tokens, 4, width}))
      .set_input("phi", Tensor::placeholder(DType::Float32, {24, 4 * width}))
      .set_input("alpha", Tensor::placeholder(DType::Float32, {3}))
      .set_input("bias", Tensor::placeholder(DType::Float32, {24}));
  return expand(recipe);
}

TEST(Judge, SeesHf32InAProductTooLongForTheBounds) {
  const Call call = mhc_call(4, 7168);
  EXPECT_TRUE(judge(call, run(call)).passed());
  const Judgement coarse = judge(call, run(Call(call).set_attribute("op_impl_mode", 1)));
  EXPECT_EQ(coarse.outputs[2].wrong, 0);
  EXPECT_THAT(coarse.summary(), HasSubstr("h_res follows HF32"));
}

TEST(Judge, SeesTruncationAsABias) {
  const Call call = mhc_call(16, 128);
  NamedTensors outputs = run(call);
  Tensor truncated = outputs[0].tensor.clone();
  const Judgement sound = judge(call, outputs, [&](const JudgedChunk& chunk) {
    if (chunk.output.name == "hin")
      write_values(truncated, chunk.offset, chunk.unrounded, Rounding::TowardZero);
  });
  EXPECT_TRUE(sound.passed());
  outputs[0].tensor = truncated;
  EXPECT_THAT(judge(call, outputs).outputs[0].bias_fault, HasSubstr("truncated"));
}

TEST(Judge, FollowsTheCasesChip) {
  Call call = mhc_call(1, 128);
  call.set_input("phi", Tensor::zeros(DType::Float32, {8, 512}))
      .set_input("bias", Tensor::zeros(DType::Float32, {8}));
  call.set_input("alpha", Tensor::zeros(DType::Float32, {2})).set_attribute("hc_eps", 0.25F);
  const NamedTensors on_950 = run(call.set_soc(Soc::Ascend950));
  const NamedTensors on_910b = run(call.set_soc(Soc::Ascend910B));
  EXPECT_EQ(to_doubles(on_950[1].tensor)[0], 1.25);
  EXPECT_EQ(to_doubles(on_910b[1].tensor)[0], 1);
  EXPECT_TRUE(judge(call, on_910b).passed());
  EXPECT_FALSE(judge(call, on_950).passed());
}

}  // namespace
}  // namespace npuref::verify
