#include <gmock/gmock.h>

#include <set>

#include "npuref/judge/zoo/survey.h"
#include "npuref/runtime/operators.h"

namespace npuref::zoo {
namespace {

constexpr std::uint64_t kSeed = 20;
constexpr const char* kOperators[] = {"NsaCompress", "AttentionWorkerCombine", "DynamicMxQuant",
                                      "AttentionUpdate", "MhcPre"};

class Zoo : public testing::TestWithParam<const char*> {
 protected:
  const Operator& op_ = get_operator(GetParam());
};

TEST_P(Zoo, EveryFaultyPortFailsWithin200Cases) {
  for (const Soc soc : op_.signature.chips) {
    Specimens ports = faulty_ports(op_, soc);
    EXPECT_GE(ports.size(), 24);
    // To be quick, a second chip gets only the faults that need it.
    if (soc != op_.signature.default_chip())
      std::erase_if(ports, [&](const Specimen& port) { return port.only_on != soc; });
    if (ports.empty()) continue;
    const std::vector<Call> calls = suite_calls(op_, soc, kSeed);
    for (const Specimen& port : ports) {
      EXPECT_FALSE(failed_calls(port, calls, 1).empty()) << port.name << ", on " << to_string(soc);
    }
  }
}

TEST_P(Zoo, EveryCorrectPortPasses) {
  const Specimens ports = correct_ports(op_);
  EXPECT_GE(ports.size(), 3);
  for (const Soc soc : {op_.signature.default_chip(), Soc::Any}) {
    const std::vector<Call> calls = suite_calls(op_, soc, kSeed);
    // In turns, to be quick; the long run is zoo_survey's.
    for (std::size_t i = 0; i < calls.size(); ++i) {
      EXPECT_THAT(false_alarms({&ports[i % ports.size()], 1}, calls[i]), testing::IsEmpty()) << "case " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Zoo, testing::ValuesIn(kOperators), [](const auto& info) { return info.param; });

TEST(WholeZoo, CorrectPortsPassOnPlainDataAtProductionSizes) {
  for (const char* const op_name : kOperators) {
    const Operator& op = get_operator(op_name);
    const Specimens ports = correct_ports(op);
    for (std::size_t turn = 0; const auto& [name, call] : plain_calls(op, kSeed)) {
      EXPECT_THAT(false_alarms({&ports[turn++ % ports.size()], 1}, call), testing::IsEmpty()) << name;
    }
  }
}

// Sums this long leave HF32 within the bounds of most elements, so this rests on the test for bias.
TEST(WholeZoo, Hf32IsSeenOnNormalDataAtProductionSizes) {
  const Specimens ports = specimens_of("MhcPre");
  const Specimen& port = *std::ranges::find(ports, "HF32 where float32 was asked", &Specimen::name);
  int tried = 0;
  for (const auto& [name, call] : plain_calls(get_operator("MhcPre"), kSeed)) {
    if (!name.ends_with(", normal and normal") || call.integer("op_impl_mode") == 1) continue;
    EXPECT_EQ(failed_calls(port, {call}, 1).size(), 1) << name;
    ++tried;
  }
  EXPECT_GE(tried, 3);
}

TEST(WholeZoo, HasEveryKindOfFault) {
  std::set<Kind> kinds;
  for (const char* const op : kOperators) {
    for (const Specimen& port : specimens_of(op)) kinds.insert(port.kind);
  }
  EXPECT_EQ(kinds.size(), static_cast<std::size_t>(Kind::SpecialValues) + 1);
}

}  // namespace
}  // namespace npuref::zoo
