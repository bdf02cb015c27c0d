#include "npuref/properties/property.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

#include "npuref/cases/generators.h"
#include "npuref/core/error.h"
#include "npuref/properties/check.h"
#include "npuref/runtime/operators.h"

namespace npuref::properties {
namespace {

using cases::Choices;
using cases::Property;

template <class Item>
struct OfOperator {
  const Operator* op;
  Item item;
};

template <class Item>
std::vector<OfOperator<Item>> of_every_operator(std::vector<Item> (*items_of)(const Operator&)) {
  std::vector<OfOperator<Item>> all;
  for (const Operator& op : operators()) {
    for (const Item& item : items_of(op)) all.push_back({&op, item});
  }
  return all;
}

class EveryProperty : public testing::TestWithParam<OfOperator<Property>> {};

// RapidCheck's own driver, which RC_PARAMS steers; the test suite fixes its seed.
TEST_P(EveryProperty, Holds) {
  const Operator& op = *GetParam().op;
  const auto violation = [&](Choices& choices) {
    return violation_of(GetParam().item, op, Soc::Any, choices);
  };
  EXPECT_TRUE(rc::check([&] {
    const cases::Tape tape = *cases::tapes(violation);
    Choices choices(tape);
    if (const auto found = violation(choices)) RC_FAIL(found->message);
  }));
}

INSTANTIATE_TEST_SUITE_P(All, EveryProperty, testing::ValuesIn(of_every_operator(properties_of)),
                         [](const auto& test) {
                           return std::string(test.param.op->name()) + "_" +
                                  std::string(test.param.item.name);
                         });

class EveryRule : public testing::TestWithParam<OfOperator<Rule>> {};

TEST_P(EveryRule, IsEnforcedUnderItsLabel) {
  const auto& [op, rule] = GetParam();
  for (int number = 0; number < 100; ++number) {
    Choices choices(cases::Random(1, rule.label, number));
    const Call broken =
        cases::break_rule(choices, cases::expand(cases::draw_recipe(*op, choices, {})), rule.label);
    try {
      validate_for_run(broken);
      FAIL() << "accepted " << testing::PrintToString(to_arguments(broken));
    } catch (const InvalidInput& error) {
      ASSERT_EQ(error.rule(), rule.label) << error.what();
      ASSERT_TRUE(std::string_view(error.what()).starts_with(op->name()));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, EveryRule, testing::ValuesIn(of_every_operator(all_rules)),
                         [](const auto& test) {
                           return std::string(test.param.op->name()) + "_" +
                                  std::string(test.param.item.label);
                         });

TEST(Check, PassesOnEveryChip) {
  for (const Operator& op : operators()) {
    for (const Soc soc : op.signature.chips) {
      const verify::Result result = check_operator(op, {.cases = 150, .seed = 2, .soc = soc});
      EXPECT_EQ(result.cases, 150);
      for (const verify::Finding& finding : result.findings)
        ADD_FAILURE() << finding.message << "\n" << finding.replay;
    }
  }
}

TEST(Check, ShardsShareOutTheSameCases) {
  const Operator& op = operators()[0];
  const verify::Result whole = check_operator(op, {.cases = 50});
  const verify::Result even = check_operator(op, {.cases = 50, .shard = {0, 2}});
  const verify::Result odd = check_operator(op, {.cases = 50, .shard = {1, 2}});
  EXPECT_EQ(even.cases, 25);
  for (std::size_t i = 0; i < whole.edges.size(); ++i) {
    EXPECT_EQ(whole.edges[i].hits, even.edges[i].hits + odd.edges[i].hits) << whole.edges[i].name;
  }
}

TEST(Check, HitsEveryEdgeClass) {
  for (const Operator& op : operators()) {
    const std::vector<std::string_view> all = cases::all_edges(op);
    std::set<std::string_view> missed(all.begin(), all.end());
    // The recipes of `npuref check --cases 10000`, without the time that running them takes.
    for (int number = 0; number < 10000 && !missed.empty(); ++number) {
      Choices choices(cases::Random(1, op.name(), number));
      const cases::Recipe recipe = cases::draw_recipe(op, choices, {Soc::Any, draw_size(choices)});
      for (const std::string_view edge : cases::edges_of(recipe)) missed.erase(edge);
    }
    EXPECT_EQ(missed, std::set<std::string_view>{}) << op.name();
  }
}

}  // namespace
}  // namespace npuref::properties
