#include "npuref/cases/domain.h"

#include <gmock/gmock.h>

#include <set>

#include "npuref/cases/suite.h"
#include "npuref/core/error.h"
#include "npuref/runtime/operators.h"

namespace npuref::cases {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<Recipe> suite_of(std::string_view name, Soc soc, std::string_view conditions, int count = 60) {
  const Operator& op = get_operator(name);
  Suite suite(op, soc, 1, false, Domain::parse(op, conditions));
  std::vector<Recipe> recipes;
  for (int number = 0; number < count; ++number) {
    const SuiteCase next = suite.next();
    EXPECT_EQ(device_limits(next.recipe.call, soc).empty() || soc == Soc::Any, true);
    Choices choices(next.tape);
    EXPECT_EQ(to_arguments(draw_recipe(op, choices, next.envelope).call), to_arguments(next.recipe.call));
    recipes.push_back(next.recipe);
  }
  return recipes;
}

TEST(Domain, HoldsEveryCaseAndLeavesTheRestVaried) {
  std::set<Shape> shapes;
  std::set<Pattern> patterns;
  std::set<std::int64_t> targets;
  for (const Recipe& recipe :
       suite_of("DynamicMxQuant", Soc::Ascend950,
                "x=bf16 dst_type=35,e4m3 axis=-1 blocksize=32 x.rank=2 x[-1]=%32", 120)) {
    const Tensor& x = recipe.call.input("x");
    ASSERT_EQ(x.shape().size(), 2U);
    EXPECT_EQ(x.dtype(), DType::BFloat16);
    EXPECT_EQ(x.shape()[1] % 32, 0);
    EXPECT_EQ(recipe.call.integer("axis"), -1);
    EXPECT_EQ(recipe.call.integer("blocksize"), 32);
    shapes.insert(x.shape());
    patterns.insert(recipe.pattern);
    targets.insert(recipe.call.integer("dst_type"));
  }
  EXPECT_THAT(targets, testing::ElementsAre(35, 36));
  EXPECT_GT(shapes.size(), 50U);
  EXPECT_EQ(patterns.size(), kPatternNames.size());
}

TEST(Domain, ReachesValuesThatNoRecipeDraws) {
  std::set<std::int64_t> widths;
  for (const Recipe& recipe :
       suite_of("MhcPre", Soc::Any, "x[-1]=1000,3000 x[-2]=7 norm_eps=3e-4 gamma=none data=wide,ones", 40)) {
    widths.insert(recipe.call.input("x").shape().back());
    EXPECT_EQ(recipe.call.input("x").shape().end()[-2], 7);
    EXPECT_EQ(recipe.call.real("norm_eps"), 3e-4F);
    EXPECT_FALSE(recipe.call.has_input("gamma"));
    EXPECT_THAT(recipe.pattern, testing::AnyOf(Pattern::Wide, Pattern::Ones));
  }
  EXPECT_THAT(widths, testing::ElementsAre(1000, 3000));
}

TEST(Domain, TakesARangeWithAStep) {
  for (const Recipe& recipe :
       suite_of("AttentionUpdate", Soc::Ascend910B, "go.count=2 go[1]=40..200%24 size=..100000")) {
    const Tensor& go = recipe.call.input("go");
    EXPECT_EQ(recipe.call.list("go").size(), 2U);
    EXPECT_THAT(go.shape()[1], testing::AnyOf(48, 72, 96, 120, 144, 168, 192));
    EXPECT_LE(go.size(), 100000);
  }
}

TEST(Domain, RefusesWhatItCannotUnderstandOrReach) {
  const std::pair<const char*, const char*> bad[] = {
      {"dtype=bf16", "there is no 'dtype'; the names are x, axis"},
      {"x=int8", "x cannot be 'int8'; it must be float16 or"},
      {"x", "NAME=VALUE"},
      {"x.dims=2", "a dim such as x[-1]"},
      {"blocksize=", "must be a whole number"},
      {"blocksize=1.5", "must be a whole number"},
      {"x[0]=9..3", "holds no number"},
      {"x[0]=%0", "a step must be positive"},
      {"data=gauss", "the kinds of data are ones, integers, normal"},
      {"x=bf16 blocksize=48", "no valid case for ascend950 meets blocksize=48; the soc 'any'"},
      {"x=f32 blocksize=64", "meets all of x=f32 blocksize=64"},
  };
  for (const auto& example : bad) {
    EXPECT_THAT([&] { suite_of("DynamicMxQuant", Soc::Ascend950, example.first, 1); },
                ThrowsMessage<Error>(HasSubstr(example.second)));
  }
}

}  // namespace
}  // namespace npuref::cases
