#include <gmock/gmock.h>

#include "npuref/cases/data.h"
#include "npuref/core/convert.h"
#include "npuref/judge/zoo/zoo.h"
#include "npuref/properties/port.h"
#include "npuref/report/render.h"
#include "npuref/runtime/run.h"

namespace npuref::properties {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using verify::Result;

// The report on a port of the zoo, which has just one fault.
std::string report_on(std::string_view op, std::string_view name,
                      std::vector<std::string> only = {"size=..20000"}) {
  const zoo::Specimens ports = zoo::specimens_of(op);
  const zoo::Specimen& port = *std::ranges::find(ports, name, &zoo::Specimen::name);
  PortOptions options{.cases = 100, .only = std::move(only)};
  if (port.only_on != Soc::Any) options.soc = port.only_on;
  const Result result = check_port(op, port.run, options);
  EXPECT_EQ(std::ranges::count(result.findings, verify::Severity::Error, &verify::Finding::severity), 1)
      << report::to_text(result);
  return report::to_text(result);
}

TEST(Diagnosis, NamesNoCauseThatOnlyPlainDataFits) {
  EXPECT_THAT(report_on("NsaCompress", "short sequences get a window, which shifts the rest"),
              Not(HasSubstr("likely cause")));
}

TEST(Diagnosis, NamesTheOtherChip) {
  EXPECT_THAT(report_on("MhcPre", "hc_eps on h_post as on the Ascend 950", {"size=..70000"}),
              AllOf(HasSubstr("behaves as the other chip"), Not(HasSubstr("matmul is in HF32"))));
}

TEST(Diagnosis, NamesOtherLibrariesConventions) {
  EXPECT_THAT(report_on("AttentionUpdate", "lse times log2(e) given to exp"),
              HasSubstr("cause: a base-2 lse goes into exp"));
  EXPECT_THAT(report_on("AttentionUpdate", "all shards empty gives 0 and -inf"),
              HasSubstr("gives 0 and -inf"));
  EXPECT_THAT(report_on("DynamicMxQuant", "nearest power of two as the scale"),
              HasSubstr("power of two nearest"));
}

TEST(Diagnosis, FindsAThresholdInADim) {
  EXPECT_THAT(report_on("AttentionUpdate", "only the first 48 rows computed"),
              AllOf(HasSubstr("[49,"), HasSubstr("from row 48 on")));
}

TEST(Diagnosis, ShrinkingKeepsTheExplanation) {
  EXPECT_THAT(report_on("MhcPre", "half the squares summed", {}), HasSubstr("pattern: a constant ratio"));
  EXPECT_THAT(
      report_on("DynamicMxQuant", "a partial block's scale unwritten"),
      AllOf(HasSubstr("every wrong element is code 0: perhaps unwritten"), HasSubstr("behind mxscale")));
}

TEST(Diagnosis, ReportsEachFaultOnceWithItsCondition) {
  const auto port = [](const Call& call) {
    if (call.integer("sp") == 3) throw Error("no tiling for " + type_string(call.input("go")));
    NamedTensors outputs = run(call);
    Tensor& output = outputs[0].tensor;
    const std::vector<double> values = to_doubles(output);
    if (output.dtype() == DType::Float16) output = Tensor::zeros(output.dtype(), output.shape());
    if (output.dtype() == DType::Float32 && call.integer("update_type") == 1)
      output = cases::generate(output, [&](std::int64_t i) { return values[i] * 1.5; });
    return outputs;
  };
  const Result result = check_port("AttentionUpdate", port, {.only = {"size=..20000"}});
  const std::string text = report::to_text(result);
  EXPECT_EQ(result.cases, 200);
  EXPECT_EQ(result.findings.size(), 3) << text;
  EXPECT_THAT(text,
              AllOf(HasSubstr("only when sp is 3"), HasSubstr("only when go is float16"),
                    HasSubstr("only when go is float32 and update_type is 1"), HasSubstr("expected * 1.5")));
}

}  // namespace
}  // namespace npuref::properties
