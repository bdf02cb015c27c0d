#include <gmock/gmock.h>

#include "npuref/judge/compare.h"
#include "npuref/judge/faults.h"
#include "npuref/judge/zoo/survey.h"
#include "npuref/runtime/operators.h"

namespace npuref::zoo {
namespace {

// The likely causes given for the port's first few failures, one by one and together.
std::string causes_of(const Specimen& port, const std::vector<Call>& calls) {
  std::string causes;
  std::vector<verify::Result> results;
  for (const std::size_t i : failed_calls(port, calls, 8)) {
    results.push_back(verify::compare("", calls[i], port.run(calls[i]), {.small_case = 0}));
    for (const verify::OutputReport& output : results.back().outputs) causes += output.likely_cause;
  }
  for (const verify::Fault& fault : verify::group_by_fault(results))
    causes += verify::cause_text(fault.causes, false);
  return causes;
}

// Each pair is a faulty port's name and a part of the cause that must be given for it; empty if none may be.
void expect_causes(std::string_view name, const std::vector<std::pair<std::string, std::string>>& expected) {
  const Operator& op = get_operator(name);
  const std::vector<Call> calls = suite_calls(op, op.signature.default_chip(), 20);
  const Specimens ports = specimens_of(name);
  for (const auto& [port_name, cause] : expected) {
    const auto port = std::ranges::find(ports, port_name, &Specimen::name);
    ASSERT_NE(port, ports.end()) << port_name;
    const std::string given = causes_of(*port, calls);
    EXPECT_TRUE(cause.empty() ? given.empty() : given.find(cause) != std::string::npos)
        << port_name << ": " << given;
  }
}

TEST(LikelyCause, NsaCompress) {
  expect_causes("NsaCompress", {{"16-bit accumulator", "the sum is kept in"},
                                {"16-bit products", "products are rounded"},
                                {"result truncated", "truncated"},
                                {"sequences after the 32nd unwritten", ""},
                                {"a short sequence's rows not stepped over", ""},
                                {"weights reversed", "in reverse"},
                                {"weight read as [N, L]", "read as [N, L]"}});
}

TEST(LikelyCause, AttentionWorkerCombine) {
  expect_causes("AttentionWorkerCombine", {{"sequential, FMA", "fused"},
                                           {"shared expert left out", "last term"},
                                           {"FP4 nibbles swapped", "nibbles"},
                                           {"E8M0 255 decoded as infinity", "code 255"},
                                           {"ties away from zero", "ties are rounded away"},
                                           {"reads the last micro-batch, not the next", "does not advance"}});
}

TEST(LikelyCause, DynamicMxQuant) {
  expect_causes("DynamicMxQuant", {{"scale_alg 1 taken as 0", "scale_alg 0"},
                                   {"rint ties away from zero", "ties away"},
                                   {"FP4 nibbles swapped", "nibbles"},
                                   {"scales not interleaved", "not interleaved"}});
}

TEST(LikelyCause, AttentionUpdate) {
  expect_causes("AttentionUpdate", {{"lse merged in base 2", "base-2"},
                                    {"+inf not taken as empty", "+inf"},
                                    {"16-bit weights", "weights are rounded"}});
}

TEST(LikelyCause, MhcPre) {
  expect_causes("MhcPre", {{"HF32 where float32 was asked", "HF32"},
                           {"norm_eps left out", "norm_eps is left out"},
                           {"hc_eps left out", "hc_eps is left out"},
                           {"16-bit accumulator", "the sum is kept in"},
                           {"overflow saturates", "saturates"},
                           {"h_res transposed", "transposed"}});
}

}  // namespace
}  // namespace npuref::zoo
