#include "npuref/properties/port.h"

#include <gmock/gmock.h>

#include "npuref/cases/recipe.h"
#include "npuref/core/convert.h"
#include "npuref/io/case_file.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/reference/reference.h"
#include "npuref/report/render.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"

namespace npuref::properties {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using verify::Finding;
using verify::Result;
using verify::Verdict;

constexpr const char* kSmall = "size=..20000";

NamedTensors correct(const Call& call) { return run(call); }

// Spoils one element, once there are three shards or more.
NamedTensors wrong_from_three_shards(const Call& call) {
  NamedTensors outputs = run(call);
  Tensor& output = outputs[0].tensor;
  if (call.list("go").size() >= 3 && output.size() > 0) output.mutable_bytes().back() ^= std::byte{0x40};
  return outputs;
}

TEST(CheckPort, PassesACorrectPortAndCountsEdges) {
  const Result result = check_port("attention_update", correct, {.cases = 30, .shard = {1, 3}});
  EXPECT_EQ(result.verdict(), Verdict::Pass);
  EXPECT_EQ(result.cases, 10);
  EXPECT_EQ(result.edges.size(), cases::all_edges(get_operator("AttentionUpdate")).size());
  EXPECT_GT(result.pairs.covered, 0);
  EXPECT_FALSE(result.pairs.missed.empty());
}

TEST(CheckPort, ShrinksSavesAndTriesTheSavedCaseFirst) {
  const io::TemporaryDirectory directory;
  PortOptions options{.failures = directory / "failures", .command = {"npuref", "check"}, .only = {kSmall}};
  const Result first = check_port("AttentionUpdate", wrong_from_three_shards, options);
  ASSERT_EQ(first.verdict(), Verdict::Fail);
  const std::filesystem::path saved = *std::filesystem::directory_iterator(options.failures);
  const Call smallest = io::read_case(saved, get_operator).call;
  EXPECT_EQ(smallest.list("go").size(), 3);
  EXPECT_EQ(smallest.input("go").shape(), (Shape{1, 8})) << report::to_text(first);
  EXPECT_EQ(first.findings[0].replay, "npuref check --replay " + saved.string());

  options.cases = 0;
  EXPECT_EQ(check_port("AttentionUpdate", wrong_from_three_shards, options).verdict(), Verdict::Fail);
  EXPECT_EQ(check_port("AttentionUpdate", correct, options).cases, 1);
  EXPECT_EQ(check_port("MhcPre", correct, options).verdict(), Verdict::Untested);
  options.only_case = saved;
  EXPECT_THAT(check_port("MhcPre", correct, options).error, HasSubstr("is a case of AttentionUpdate"));
}

TEST(CheckPort, KeepsAFaultThatDoesNotRepeat) {
  int calls = 0;
  const Result result =
      check_port("NsaCompress", [&](const Call& call) { return ++calls == 3 ? NamedTensors{} : run(call); },
                 {.cases = 10, .only = {kSmall}});
  EXPECT_EQ(result.verdict(), Verdict::Fail);
  EXPECT_THAT(report::to_text(result), HasSubstr("output is missing"));
}

TEST(CheckPort, ReportsAnException) {
  const Result result = check_port("MhcPre", [](const Call&) -> NamedTensors { throw Error("device lost"); },
                                   {.cases = 10, .only = {kSmall}});
  EXPECT_THAT(result.findings, ElementsAre(Field(&Finding::message, HasSubstr("device lost"))));
  EXPECT_EQ(result.verdict(), Verdict::Fail);
}

TEST(CheckPort, IsNotFooledByAPortThatOverwritesItsInputs) {
  const auto zeroing = [](const Call& call) {
    Tensor x = call.input("x");
    std::ranges::fill(x.mutable_bytes(), std::byte{0});
    return run(call);
  };
  EXPECT_EQ(check_port("DynamicMxQuant", zeroing, {.cases = 3}).verdict(), Verdict::Fail);
}

TEST(CheckPort, SkippedCasesAreNoPass) {
  const Result result =
      check_port("MhcPre", [](const Call&) -> NamedTensors { throw Unsupported("later"); }, {.cases = 4});
  EXPECT_EQ(result.verdict(), Verdict::Untested);
  EXPECT_THAT(result.findings, ElementsAre(Field(&Finding::message, HasSubstr("3 more cases"))));
}

TEST(CheckPort, MostlySkippedIsUntestedAndAnySkipFailsAStrictCheck) {
  const auto taking = [](const std::function<bool(DType)>& takes) {
    return [=](const Call& call) {
      return takes(call.input("x").dtype()) ? run(call) : throw Unsupported("later");
    };
  };
  PortOptions options{.cases = 60, .only = {kSmall}};
  const Result few =
      check_port("DynamicMxQuant", taking([](DType t) { return t == DType::Float32; }), options);
  EXPECT_GT(few.cases, 0);
  EXPECT_EQ(few.verdict(), Verdict::Untested);
  EXPECT_EQ(few.cases + few.unjudged.at(0).count, 60);

  const auto most = taking([](DType t) { return t != DType::Float32; });
  EXPECT_EQ(check_port("DynamicMxQuant", most, options).verdict(), Verdict::Pass);
  options.strict = true;
  EXPECT_EQ(check_port("DynamicMxQuant", most, options).verdict(), Verdict::Fail);
  options.only.emplace_back("x=float16,bfloat16");
  const Result within = check_port("DynamicMxQuant", most, options);
  EXPECT_EQ(within.verdict(), Verdict::Pass);
  EXPECT_EQ(within.cases, 60);
}

TEST(CheckPort, ASkippedRegressionIsNoPass) {
  const io::TemporaryDirectory directory;
  const PortOptions options{.cases = 30, .failures = directory / "failures", .only = {kSmall}};
  ASSERT_EQ(check_port("AttentionUpdate", wrong_from_three_shards, options).verdict(), Verdict::Fail);
  const auto evasive = [](const Call& call) {
    return call.list("go").size() == 3 ? throw Unsupported("later") : run(call);
  };
  EXPECT_EQ(check_port("AttentionUpdate", evasive, options).verdict(), Verdict::Untested);
}

// As a user's golden makes one: no rules, kernel, causes or chips, and no answer for some calls.
TEST(CheckPort, TakesAnyOperator) {
  Operator op{{.name = "Scale",
               .inputs = {{"x", {DType::Float32}}},
               .outputs = {{"y"}},
               .attributes = {{"factor", AttributeType::Int, 1}}}};
  op.cases = cases::Recipes{[](cases::Choices& choices, const cases::Envelope&, Call& call) {
    call.set_attribute("factor", choices.pick<std::int64_t>({1, 2, 4}));
    call.set_input("x", Tensor::placeholder(DType::Float32, {choices.pick<std::int64_t>({1, 2, 5, 9}), 8}));
  }};
  const auto scaled = [](const Call& call, double factor) {
    std::vector<double> values = to_doubles(call.input("x"));
    for (double& value : values) value *= factor;
    return values;
  };
  op.reference = [&](const Call& call, reference::Sink& sink) {
    if (call.input("x").shape()[0] == 5) throw reference::NoVerdict("five rows");
    sink.bounds_are_estimated();
    sink.declare(0, DType::Float32, call.input("x").shape());
    sink.put(0, 0, scaled(call, call.integer("factor")));
  };
  const auto port = [&](bool heeds_factor) {
    return [&, heeds_factor](const Call& call) -> NamedTensors {
      if (call.input("x").shape()[0] == 5) throw Error("five rows are invalid");
      return {{"y", from_doubles(DType::Float32, call.input("x").shape(),
                                 scaled(call, heeds_factor ? call.integer("factor") : 1))}};
    };
  };
  const Result sound = check_port(op, port(true), {.cases = 60});
  EXPECT_EQ(sound.verdict(), Verdict::Pass) << report::to_text(sound);
  EXPECT_EQ(sound.basis, verify::Basis::EstimatedBounds);
  ASSERT_EQ(sound.unjudged.size(), 1) << report::to_text(sound);
  EXPECT_EQ(sound.unjudged[0].example, "five rows");
  EXPECT_EQ(sound.cases + sound.unjudged[0].count, 60);
  EXPECT_THAT(report::to_text(check_port(op, port(false), {.cases = 60})),
              HasSubstr("cause: factor is fixed at its default"));
}

}  // namespace
}  // namespace npuref::properties
