// A port that is wrong for just one pair of an operator's choices is caught, whichever pair it is.
#include <gtest/gtest.h>

#include <algorithm>

#include "npuref/cases/suite.h"
#include "npuref/core/convert.h"
#include "npuref/judge/judge.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"

namespace npuref::properties {
namespace {

bool catches_a_wrong_port(const cases::Recipe& recipe) {
  const Call call = cases::expand(recipe);
  NamedTensors outputs = run(call);
  std::vector<double> values = to_doubles(outputs[0].tensor);
  // Enough to move the codes of the narrowest type.
  for (double& value : values) value *= bit_width(outputs[0].tensor.dtype()) > 8 ? 0.97 : 0.7;
  write_values(outputs[0].tensor, 0, values);
  return !verify::judge(call, outputs).passed();
}

void expect_every_pair_caught(std::uint64_t first_seed, std::uint64_t last_seed) {
  for (const Operator& op : operators()) {
    const Soc soc = op.signature.default_chip();
    // Another seed's list, so that a pair which this seed fails to build is missed too.
    const std::vector<cases::Pair> pairs = cases::Suite(op, soc, 0).pairs();
    ASSERT_GT(pairs.size(), 10U) << op.name();
    for (std::uint64_t seed = first_seed; seed <= last_seed; ++seed) {
      std::vector<cases::Pair> missed = pairs;
      cases::Suite suite(op, soc, seed);
      EXPECT_EQ(suite.pairs().size(), pairs.size()) << op.name() << ", seed " << seed;
      for (int number = 0; number < 200 && !missed.empty(); ++number) {
        const cases::Recipe recipe = suite.next().recipe;
        const auto is_wrong_here = [&](const cases::Pair& pair) { return pair.is_in(recipe); };
        if (std::ranges::any_of(missed, is_wrong_here) && catches_a_wrong_port(recipe))
          std::erase_if(missed, is_wrong_here);
      }
      for (const cases::Pair& pair : missed)
        ADD_FAILURE() << op.name() << ", seed " << seed << ": " << pair.text();
    }
    testing::Test::RecordProperty(op.name(), static_cast<int>(pairs.size()));
  }
}

TEST(PairFault, IsCaught) { expect_every_pair_caught(1, 1); }

TEST(PairFaultOnMoreSeeds, IsCaught) { expect_every_pair_caught(2, 10); }

}  // namespace
}  // namespace npuref::properties
