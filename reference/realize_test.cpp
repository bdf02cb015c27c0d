#include <gmock/gmock.h>

#include "npuref/core/convert.h"
#include "npuref/reference/reference.h"

namespace npuref::reference {
namespace {

const Signature kSignature{.name = "Toy", .outputs = {{"unused"}, {"y"}}};

template <std::size_t kCount>
void put_ties(const Call& /*call*/, Sink& sink) {
  sink.declare(1, DType::BFloat16, {2}, Rounding::NearestAway);
  sink.put(1, 0, std::vector(kCount, 257.0));
}

TEST(Realize, RoundsAsDeclaredAndSkipsUndeclaredOutputs) {
  const NamedTensors outputs = realize(put_ties<2>, Call(kSignature));
  ASSERT_EQ(outputs.size(), 1U);
  EXPECT_EQ(outputs[0].name, "y");
  EXPECT_THAT(to_doubles(outputs[0].tensor), testing::ElementsAre(258, 258));
}

TEST(Realize, RefusesADeclaredSizeThatTheWorkDoesNotFill) {
  EXPECT_THROW(realize(put_ties<1>, Call(kSignature)), std::logic_error);
  EXPECT_THROW(realize(put_ties<3>, Call(kSignature)), std::logic_error);
}

}  // namespace
}  // namespace npuref::reference
