#include <gmock/gmock.h>

#include "npuref/core/convert.h"
#include "npuref/reference/reference.h"

namespace npuref::reference {
namespace {

NamedTensors realize_ties(std::size_t count) {
  const Operator toy{.signature = {.name = "Toy", .outputs = {{"unused"}, {"y"}}},
                     .reference = [count](const Call& /*call*/, Sink& sink) {
                       sink.declare(1, DType::BFloat16, {2}, Rounding::NearestAway);
                       sink.put(1, 0, std::vector(count, 257.0));
                     }};
  return realize(Call(toy));
}

TEST(Realize, RoundsAsDeclaredAndSkipsUndeclaredOutputs) {
  const NamedTensors outputs = realize_ties(2);
  ASSERT_EQ(outputs.size(), 1U);
  EXPECT_EQ(outputs[0].name, "y");
  EXPECT_THAT(to_doubles(outputs[0].tensor), testing::ElementsAre(258, 258));
}

TEST(Realize, RefusesADeclaredSizeThatTheWorkDoesNotFill) {
  EXPECT_THROW(realize_ties(1), std::logic_error);
  EXPECT_THROW(realize_ties(3), std::logic_error);
}

}  // namespace
}  // namespace npuref::reference
