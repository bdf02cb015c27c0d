#include "npuref/cases/shrink.h"

#include <gtest/gtest.h>

#include "npuref/cases/generators.h"
#include "npuref/cases/steering.h"
#include "npuref/runtime/operators.h"

namespace npuref::cases {
namespace {

// The smallest case that shrinking reaches from one of thousands of rows, for a fault from that row on.
Shape shrunk_from_many_rows(std::int64_t first_wrong_row, std::string_view domain) {
  const Operator& op = get_operator("AttentionUpdate");
  const Envelope envelope{.soc = Soc::Ascend950, .domain = Domain::parse(op, domain), .steered = true};
  Random random(1);
  const Drawn failing = Steering(op, envelope, random).find(Domain::parse(op, "go[0]=5000..")).value();
  const auto shape_of = [&](Choices& choices) {
    return draw_recipe(op, choices, envelope).call.input("go").shape();
  };
  int tries = 0;
  const Tape tape = shrink(failing.tape, [&](Choices& choices) {
    ++tries;
    return shape_of(choices)[0] > first_wrong_row;
  });
  EXPECT_LT(tries, 200);
  Choices choices(tape);
  return shape_of(choices);
}

TEST(Shrink, FindsAThresholdInADim) {
  for (const std::int64_t row : {2, 48, 1000, 4096})
    EXPECT_EQ(shrunk_from_many_rows(row, ""), (Shape{row + 1, 8}));
}

TEST(Shrink, StaysInTheDomain) {
  EXPECT_EQ(shrunk_from_many_rows(48, "go[0]=%32 go[1]=128"), (Shape{64, 128}));
}

TEST(Calls, AreValidAndShrink) {
  for (const Operator& op : operators()) {
    const auto is_large = [](const Call& call) {
      validate_for_run(call);
      return input_elements(call) > 0;
    };
    const rc::Shrinkable<Call> call =
        calls(op, {op.signature.default_chip(), Size::Medium})(rc::Random(2), 100);
    const Call smallest = rc::shrinkable::findLocalMin(call, is_large).first;
    EXPECT_LT(input_elements(smallest), input_elements(call.value())) << op.name();
    const Tape simplest;
    Choices choices(simplest);
    const std::int64_t least = input_elements(draw_recipe(op, choices, {op.signature.default_chip()}).call);
    EXPECT_LE(input_elements(smallest), std::max<std::int64_t>(least, 2000)) << rc::toString(smallest);
  }
}

}  // namespace
}  // namespace npuref::cases
