#include <gmock/gmock.h>

#include "npuref/core/convert.h"
#include "npuref/judge/judge.h"
#include "npuref/judge/zoo/survey.h"

namespace npuref::zoo {
namespace {

class LayerZoo : public testing::TestWithParam<const char*> {};

TEST_P(LayerZoo, FaultyPortsFailAndCorrectOnesPass) {
  const Operator& op = get_operator(GetParam());
  const std::vector<Call> calls = suite_calls(op, op.signature.default_chip(), 20);
  const Specimens faulty = faulty_ports(op, op.signature.default_chip());
  EXPECT_GE(faulty.size(), 7);
  for (const Specimen& port : faulty) EXPECT_FALSE(failed_calls(port, calls, 1).empty()) << port.name;
  const Specimens correct = correct_ports(op);
  ASSERT_GE(correct.size(), 3);
  // In turns, to be quick; the long run is zoo_survey's.
  for (std::size_t i = 0; i < calls.size(); ++i)
    EXPECT_THAT(false_alarms({&correct[i % correct.size()], 1}, calls[i]), testing::IsEmpty())
        << "case " << i;
}

INSTANTIATE_TEST_SUITE_P(, LayerZoo,
                         testing::Values("MhcPost", "MhcSinkhorn", "AntiMxQuant", "NsaCompressGrad",
                                         "MhcPreBackward", "RmsNormDynamicMxQuant"),
                         [](const auto& info) { return info.param; });

// With x of 1 and no epsilon, z is gamma but for the error of rstd. A `first` of 2 - 2^-8 lies half way
// between 2 and the bfloat16 below it, which get the scales 1/2 and 1/4 for e2m1.
bool fused_quantiser_passes(double first, double scale, const std::vector<double>& y) {
  Call call(get_operator("RmsNormDynamicMxQuant"));
  call.set_input("x", from_doubles(DType::BFloat16, {2}, {1, 1})).set_attribute("epsilon", 0);
  call.set_input("gamma", from_doubles(DType::Float32, {2}, {first, 0.5}));
  const verify::Judgement judgement =
      verify::judge(call, {{"y", from_doubles(DType::Float4E2M1, {2}, y)},
                           {"mxscale", from_doubles(DType::Float8E8M0, {1, 2}, {scale, 0})}});
  for (const verify::OutputJudgement& output : judgement.outputs) EXPECT_EQ(output.unspecified, 0);
  return judgement.passed();
}

TEST(FusedQuantiser, MayChooseEitherScaleAtAStepButMustKeepToIt) {
  constexpr double kAtStep = 2 - 0x1p-8;
  EXPECT_TRUE(fused_quantiser_passes(kAtStep, 0.5, {4, 1}));
  EXPECT_TRUE(fused_quantiser_passes(kAtStep, 0.25, {6, 2}));
  EXPECT_FALSE(fused_quantiser_passes(kAtStep, 0.25, {4, 1}));
  EXPECT_FALSE(fused_quantiser_passes(kAtStep, 0.5, {6, 2}));
  EXPECT_FALSE(fused_quantiser_passes(kAtStep, 1, {2, 0.5}));
  EXPECT_FALSE(fused_quantiser_passes(kAtStep, 0.125, {6, 4}));
  EXPECT_FALSE(fused_quantiser_passes(kAtStep + 0x1p-12, 0.25, {6, 2}));
}

}  // namespace
}  // namespace npuref::zoo
