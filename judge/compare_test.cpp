#include "npuref/judge/compare.h"

#include <gmock/gmock.h>

#include <cmath>

#include "npuref/cases/data.h"
#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/runtime/run.h"
#include "npuref/ttk/criteria.h"

namespace npuref::verify {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

// Its output is float16[6, 4, 80].
Call compress_call() {
  cases::Random random(1);
  const auto normal = [&](const Shape& shape) {
    return cases::generate(Tensor::placeholder(DType::Float16, shape), cases::Pattern::Normal, random, {});
  };
  Call call = make_call("NsaCompress");
  call.set_input("input", normal({96, 4, 80})).set_input("weight", normal({16, 4}));
  call.set_input("actSeqLenOptional", Tensor::of<std::int64_t>(DType::Int64, {96}));
  return call.set_attribute("compressBlockSize", 16)
      .set_attribute("compressStride", 16)
      .set_soc(Soc::Ascend910B);
}

using Spoiler = std::function<double(double value, const Shape& place)>;

NamedTensors spoiled(const Spoiler& spoil) {
  const Tensor right = run(compress_call(), Backend::Reference).front().tensor;
  const std::vector<double> values = to_doubles(right);
  return {{"output", cases::generate(right, [&](std::int64_t i) {
             return spoil(values[i], coordinates(right.shape(), i));
           })}};
}

OutputReport report_on(const Spoiler& spoil) {
  return compare("", compress_call(), spoiled(spoil)).outputs.at(0);
}

TEST(Compare, PassesTheReferenceByEveryCriterion) {
  const Result result = compare("case", compress_call(), run(compress_call(), Backend::Reference));
  EXPECT_EQ(result.verdict(), Verdict::Pass);
  EXPECT_THAT(result.findings, IsEmpty());
  EXPECT_THAT(result.outputs[0].ttk,
              ElementsAre(Field(&ttk::Verdict::passed, true), Field(&ttk::Verdict::passed, true)));
  EXPECT_THAT(result.outputs[0].map.cells, IsEmpty());
}

TEST(Compare, NamesTheWorstElement) {
  const NamedTensors got =
      spoiled([](double value, const Shape& at) { return at == Shape{2, 1, 7} ? 99 : value; });
  const Result result = compare("", compress_call(), got, {.replay = "again"});
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_THAT(result.findings[0].message, HasSubstr("1 of 1920 elements is wrong"));
  EXPECT_THAT(result.findings[0].details[0],
              testing::ContainsRegex(R"(output\[2, 1, 7\]: expected .*, actual 99, bound)"));
  EXPECT_EQ(result.findings[0].replay, "again");
  const ErrorMap& map = result.outputs[0].map;
  EXPECT_EQ(std::ranges::count(map.cells, 0), 24 * 80 - 1);
  EXPECT_EQ(map.cells[(2 * 4 + 1) * 80 + 7], 1);
}

TEST(Compare, FindsWhereTheWrongElementsLie) {
  EXPECT_THAT(report_on([](double v, const Shape& at) { return at[2] >= 64 ? 0 : v; }).patterns,
              ElementsAre(HasSubstr("a tail: only the last 16 of 80 along dim 2"),
                          HasSubstr("is 0: perhaps unwritten")));
  EXPECT_THAT(report_on([](double v, const Shape& at) { return at[1] == 2 ? NAN : v; }).patterns,
              ElementsAre(HasSubstr("only index 2 of dim 1"), HasSubstr("is NaN")));
  EXPECT_THAT(report_on([](double v, const Shape& at) { return at[2] % 16 == 3 ? v + 1 : v; }).patterns,
              ElementsAre(HasSubstr("3 to 67 of dim 2, in steps of 16"), HasSubstr("a constant offset")));
}

TEST(Compare, FindsTheRowFromWhichAllIsWrong) {
  EXPECT_THAT(report_on([](double v, const Shape& at) { return at[0] >= 1 ? 0 : v; }).patterns,
              Contains(HasSubstr("from row 1 on")));
}

TEST(Compare, ShowsTheInputsBehindTheWorstElement) {
  const NamedTensors got =
      spoiled([](double value, const Shape& at) { return at == Shape{2, 1, 7} ? 99 : value; });
  const Finding finding = compare("", compress_call(), got, {.small_case = 1 << 16}).findings.at(0);
  EXPECT_THAT(finding.details, Contains(HasSubstr("behind output[2, 1, 7]: input[32..47, 1, 7] = ")));
  EXPECT_THAT(finding.details, Contains(HasSubstr("weight[0..15, 1] = ")));
}

TEST(Compare, MostlyOpenValuesAreUntested) {
  const auto filled = [](DType dtype, const Shape& shape, double value) {
    return cases::generate(Tensor::placeholder(dtype, shape), [=](std::int64_t) { return value; });
  };
  Call call = make_call("MhcPre");
  call.set_input("x", filled(DType::BFloat16, {2, 4, 16}, 3e38))
      .set_input("phi", filled(DType::Float32, {24, 64}, 1));
  call.set_input("alpha", filled(DType::Float32, {3}, 1)).set_input("bias", filled(DType::Float32, {24}, 0));
  NamedTensors got = run(call);
  for (NamedTensor& output : got) output.tensor = filled(output.tensor.dtype(), output.tensor.shape(), NAN);
  const Result result = compare("", call, got);
  EXPECT_EQ(result.verdict(), Verdict::Untested);
  EXPECT_EQ(result.unjudged.at(0).unit, "element");
}

TEST(Compare, CountsTheOutputsThatAPartialDumpLacks) {
  const Result result = compare("", compress_call(), {}, {.partial = true});
  EXPECT_EQ(result.verdict(), Verdict::Untested);
  EXPECT_EQ(result.unjudged.at(0).example, "output");
}

TEST(Compare, FindsAConstantRatio) {
  EXPECT_THAT(report_on([](double v, const Shape&) { return v * std::sqrt(2); }).patterns,
              ElementsAre(HasSubstr("actual = expected * 1.414")));
}

TEST(Compare, SeesNoPatternOrCauseInNoise) {
  cases::Random random(2);
  const OutputReport report =
      report_on([&](double v, const Shape&) { return random.below(40) == 0 ? cases::bell(random) : v; });
  EXPECT_GT(report.wrong, 20);
  EXPECT_THAT(report.patterns, IsEmpty());
  EXPECT_EQ(report.likely_cause, "");
}

TEST(Compare, LetsTtkDecideOnRequest) {
  const NamedTensors got = spoiled([](double v, const Shape&) { return v * (1 + 0x1.6p-10); });
  EXPECT_EQ(compare("", compress_call(), got).verdict(), Verdict::Fail);
  const Result lenient = compare("", compress_call(), got, {Criterion::Mixed});
  EXPECT_EQ(lenient.verdict(), Verdict::Pass);
  EXPECT_THAT(lenient.findings, ElementsAre(Field(&Finding::severity, Severity::Warning)));
  EXPECT_THAT(compare("", compress_call(), got, {parse_criterion("stat_rel_err")}).findings,
              Contains(Field(&Finding::property, "ttk_stat_rel_err")));
  EXPECT_THROW(parse_criterion("close"), Error);
}

TEST(Compare, NeverPassesAMissingShortOrMistypedOutput) {
  for (const Criterion criterion : {Criterion::Derived, Criterion::Mixed, Criterion::StatRelErr}) {
    for (const NamedTensors& got : {NamedTensors{},
                                    {{"output", Tensor::zeros(DType::Float16, {5, 4, 80})}},
                                    {{"output", Tensor::zeros(DType::BFloat16, {6, 4, 80})}}}) {
      const Result result = compare("", compress_call(), got, {criterion});
      EXPECT_EQ(result.verdict(), Verdict::Fail);
      EXPECT_FALSE(result.outputs[0].ttk[0].passed);
    }
  }
}

TEST(Compare, SaysWhenTheStoredOutputsAreWrong) {
  const NamedTensors right = run(compress_call(), Backend::Reference);
  EXPECT_THAT(compare("", compress_call(), right, {.stored = right}).findings, IsEmpty());
  EXPECT_THAT(
      compare("", compress_call(), right, {.stored = spoiled([](double v, const Shape&) { return -v; })})
          .findings,
      ElementsAre(Field(&Finding::property, "stored_expected")));
}

// 200 golden values of 1, the first `count` of them given as `actual`.
ttk::Tally tally(DType dtype, std::size_t count, double actual) {
  std::vector<double> values(200, 1);
  std::fill_n(values.begin(), count, actual);
  ttk::Tally result(dtype);
  result.add(std::vector<double>(200, 1), values);
  return result;
}

TEST(TtkMixed, AllowsOnePercentOutsideUpToACap) {
  EXPECT_TRUE(tally(DType::Float16, 200, 1 + 0x1p-8).mixed().passed);
  EXPECT_TRUE(tally(DType::Float16, 2, 1.09).mixed().passed);
  EXPECT_FALSE(tally(DType::Float16, 3, 1.01).mixed().passed);
  EXPECT_FALSE(tally(DType::Float16, 1, 1.11).mixed().passed);
  EXPECT_FALSE(tally(DType::Float16, 1, NAN).mixed().passed);
}

TEST(TtkStatRelErr, LimitsTheMeanAndTheLargest) {
  EXPECT_TRUE(tally(DType::Float32, 20, 1 + 9 * 0x1p-13).stat_rel_err().passed);
  EXPECT_FALSE(tally(DType::Float32, 23, 1 + 9 * 0x1p-13).stat_rel_err().passed);
  EXPECT_FALSE(tally(DType::Float32, 1, 1 + 11 * 0x1p-13).stat_rel_err().passed);
  EXPECT_FALSE(tally(DType::Float32, 1, INFINITY).stat_rel_err().passed);
}

TEST(TtkCriteria, CompareFp4Exactly) {
  EXPECT_TRUE(tally(DType::Float4E2M1, 0, 0).mixed().passed);
  EXPECT_FALSE(tally(DType::Float4E2M1, 1, 1.5).mixed().passed);
}

}  // namespace
}  // namespace npuref::verify
