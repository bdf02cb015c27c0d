#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "npuref/fuzz/targets.h"

namespace npuref::fuzz {
namespace {

class Corpus : public testing::TestWithParam<Target> {};

TEST_P(Corpus, ReplaysWithoutAFinding) {
  std::vector<Seed> inputs = GetParam().seeds();
  ASSERT_FALSE(inputs.empty());
  std::error_code none_committed;
  for (const auto& entry :
       std::filesystem::directory_iterator(NPUREF_CORPUS "/" + GetParam().name, none_committed)) {
    std::ifstream file(entry.path(), std::ios::binary);
    inputs.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  for (const Seed& input : inputs) {
    EXPECT_NO_THROW(GetParam().run(input)) << GetParam().describe(input);
    EXPECT_FALSE(GetParam().describe(input).empty());
  }
  EXPECT_NO_THROW(GetParam().run({}));
}

INSTANTIATE_TEST_SUITE_P(All, Corpus, testing::ValuesIn(all_targets()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace npuref::fuzz
