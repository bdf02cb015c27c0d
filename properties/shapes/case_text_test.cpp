#include "npuref/properties/shapes/case_text.h"

#include "npuref/io/tensor_text.h"
#include "npuref/io/test_support.h"
#include "npuref/properties/shapes/mutator.h"

namespace npuref::shape_check {
namespace {

// One of every kind of operand.
Interface everything() {
  cann::Definition definition{.name = "Everything",
                              .inputs = {{.name = "x", .dtypes = {0, 29}},
                                         {.name = "list", .presence = Presence::kDynamic, .dtypes = {1, 34}},
                                         {.name = "axes",
                                          .presence = Presence::kOptional,
                                          .dtypes = {3, 9},
                                          .value_dependent = true}},
                              .outputs = {{.name = "y", .presence = Presence::kDynamic, .dtypes = {0, 1}}}};
  for (int kind = 0; kind <= static_cast<int>(AttrKind::kListListInt); ++kind) {
    definition.attrs.push_back(
        {.name = "a" + std::to_string(kind), .value = {.kind = static_cast<AttrKind>(kind)}});
  }
  return *interface_of({.definitions = {definition}}, {.name = "Everything"}, Soc::Any);
}

TEST(Interface, OfAKnownOperatorKeepsABoolAttribute) {
  const Operator known{.signature = {.name = "Flagged",
                                     .attributes = {{"flag", AttributeType::Bool, true}},
                                     .chips = {Soc::Ascend950}}};
  const cann::AttrValue value = interface_of({}, {.name = "Flagged"}, Soc::Any, &known)->attrs.at(0).value;
  EXPECT_EQ(value.kind, AttrKind::kBool);
  EXPECT_EQ(value.ints, std::vector<std::int64_t>{1});
}

TEST(CaseText, EveryCaseSurvivesReplayAndIsFair) {
  const Interface op = everything();
  cases::Choices choices(cases::Random(1));
  Mutator mutator(op, {.strings = {"it's \"odd\" ]", "true"}, .formats = {"NCHW"}}, choices);
  for (int i = 0; i < 2000; ++i) {
    Case c = mutator.fresh();
    for (int step = 0; step < i % 8; ++step)
      mutator.mutate(c, {.comparison_count = 1, .comparisons = {{2, i % 5 - 1}}});
    if (i % 3 == 0) mutator.spoil(c);
    c = hide_some(op, choices, c);
    const std::string text = to_replay_text(op, c);
    ASSERT_TRUE(parse_case(op, text) == c) << text;
    for (const Operand* operand : c.operands()) {
      ASSERT_TRUE(is_concrete(operand->dims) && is_well_formed(operand->seen_dims())) << text;
      ASSERT_TRUE(!operand->constant || std::ssize(operand->values) == element_count(operand->dims)) << text;
    }
  }
}

TEST(CaseText, AHintNeedsOnlyWhatMatters) {
  const Case c = parse_case(everything(), "list.0=bf16[2, 3] list.1=[4] a3=same a2=True");
  EXPECT_EQ(c.inputs[0].at(0).dims, Shape({2, 3}));
  EXPECT_TRUE(c.inputs[2].empty());
  EXPECT_EQ(c.output_counts[0], 2U);
  EXPECT_EQ(c.attrs[3].strings.at(0), "same");
  EXPECT_EQ(c.attrs[2].ints.at(0), 1);
}

TEST(CaseText, OtherCommandsReadTheSameMarks) {
  EXPECT_EQ(io::parse_type("bf16[?8,-1,3]").shape(), Shape({-1, -1, 3}));
  EXPECT_EQ(io::parse_type("bf16?[8,3]").shape(), unknown_rank());
}

TEST(CaseText, SaysWhatIsWrongWithAWord) {
  const Interface op = everything();
  EXPECT_REFUSED(parse_case(op, "z=[1]"), "no input or attribute");
  EXPECT_REFUSED(parse_case(op, "x=[-1]"), "real size");
  EXPECT_REFUSED(parse_case(op, "x=float99[1]"), "not a dtype");
  EXPECT_REFUSED(parse_case(op, "axes=[2]:1"), "2 elements, but 1 values");
  EXPECT_REFUSED(parse_case(op, "list.1=[2]"), "in order");
  EXPECT_REFUSED(parse_case(op, "@outputs=99999999"), "members");
  EXPECT_REFUSED(parse_case(op, "a0="), "a0=");
  EXPECT_REFUSED(parse_case(op, "a0=1 a0=2"), "twice");
  EXPECT_REFUSED(parse_case(op, "@expect="), "not a tensor type");
  EXPECT_REFUSED(parse_case(op, "a8="), "a8=");
}

}  // namespace
}  // namespace npuref::shape_check
