#include "npuref/properties/port.h"

#include <gmock/gmock.h>

#include "npuref/io/case_file.h"
#include "npuref/io/temporary_directory.h"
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
  EXPECT_FALSE(result.edges.empty());
}

TEST(CheckPort, ShrinksSavesAndTriesTheSavedCaseFirst) {
  const io::TemporaryDirectory directory;
  PortOptions options{.failures = directory / "failures", .command = {"npuref", "check"}};
  const Result first = check_port("AttentionUpdate", wrong_from_three_shards, options);
  ASSERT_EQ(first.verdict(), Verdict::Fail);
  const std::filesystem::path saved = *std::filesystem::directory_iterator(options.failures);
  const Call smallest = io::read_case(saved, get_operator).call;
  EXPECT_EQ(smallest.list("go").size(), 3);
  EXPECT_EQ(smallest.input("go").shape(), (Shape{1, 8}));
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
      check_port("NsaCompress", [&](const Call& call) { return ++calls == 3 ? NamedTensors{} : run(call); });
  EXPECT_THAT(result.findings, testing::Contains(Field(&Finding::property, "missing_output")));
}

TEST(CheckPort, ReportsAnException) {
  const Result result = check_port("MhcPre", [](const Call&) -> NamedTensors { throw Error("device lost"); });
  EXPECT_THAT(result.findings, ElementsAre(Field(&Finding::message, HasSubstr("device lost"))));
  EXPECT_EQ(result.verdict(), Verdict::Fail);
}

TEST(CheckPort, IsNotFooledByAPortThatOverwritesItsInputs) {
  const auto zeroing = [](const Call& call) {
    Tensor x = call.input("x");
    std::ranges::fill(x.mutable_bytes(), std::byte{0});
    return run(call);
  };
  EXPECT_EQ(check_port("DynamicMxQuant", zeroing).verdict(), Verdict::Fail);
}

TEST(CheckPort, SkippedCasesAreNoPass) {
  const Result result =
      check_port("MhcPre", [](const Call&) -> NamedTensors { throw Unsupported("later"); }, {.cases = 4});
  EXPECT_EQ(result.verdict(), Verdict::Untested);
  EXPECT_THAT(result.findings, ElementsAre(Field(&Finding::message, HasSubstr("3 more cases"))));
}

}  // namespace
}  // namespace npuref::properties
