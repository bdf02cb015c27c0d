#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "npuref/fuzz/targets.h"

namespace npuref::fuzz {
namespace {

class Corpus : public testing::TestWithParam<Target> {};

TEST_P(Corpus, ReplaysWithoutAFinding) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(NPUREF_CORPUS "/" + GetParam().name)) {
    std::ifstream file(entry.path(), std::ios::binary);
    const Seed input(std::istreambuf_iterator<char>(file), {});
    EXPECT_NO_THROW(GetParam().run(input)) << entry.path() << ": " << GetParam().describe(input);
    EXPECT_FALSE(GetParam().describe(input).empty());
    ++files;
  }
  EXPECT_GE(files, std::ssize(GetParam().seeds()));
  EXPECT_NO_THROW(GetParam().run({}));
}

INSTANTIATE_TEST_SUITE_P(All, Corpus, testing::ValuesIn(all_targets()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace npuref::fuzz
