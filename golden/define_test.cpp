#include "npuref/golden/define.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "npuref/cases/suite.h"
#include "npuref/core/convert.h"
#include "npuref/judge/judge.h"
#include "npuref/reference/reference.h"

namespace npuref::golden {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Values = std::vector<double>;

Tensor wave(DType dtype, const Shape& shape) {
  Values values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(1.0 + i * i);
  return from_doubles(dtype, shape, values);
}

// An operator of one input, whose one output `function` makes of each row.
std::shared_ptr<const Operator> by_rows(const std::function<Values(const Values&)>& function,
                                        std::optional<DType> dtype = {},
                                        DType intermediates = DType::Float32) {
  const auto golden = [=](const Call& call) -> NamedTensors {
    const Tensor& x = call.input("x");
    const Values all = to_doubles(x);
    Values results;
    for (auto row = all.begin(); row != all.end(); row += x.shape()[1])
      std::ranges::copy(function({row, row + x.shape()[1]}), std::back_inserter(results));
    return {{"y", from_doubles(dtype.value_or(x.dtype()), {x.shape()[0], std::ssize(results) / x.shape()[0]},
                               results)}};
  };
  return define({.signature = {.name = "Rows", .inputs = {{"x"}}},
                 .golden = golden,
                 .examples = {{{{wave(DType::Float32, {3, 8})}}}},
                 .intermediates = intermediates});
}

// How many elements of `y` are not right for the one row `x`.
std::int64_t faults(const Operator& op, const Values& x, const Values& y, DType dtype = DType::Float32) {
  const Call call = Call(op).set_input("x", from_doubles(DType::Float32, {1, std::ssize(x)}, x));
  const verify::OutputJudgement output =
      verify::judge(call, {{"y", from_doubles(dtype, {1, std::ssize(y)}, y)}}).outputs.at(0);
  EXPECT_EQ(output.type_fault, "");
  return output.wrong + output.unspecified;
}

Values sum(const Values& x) { return {std::accumulate(x.begin(), x.end(), 0.0)}; }

TEST(Estimate, WidensWhereASumCancelsAndNowhereElse) {
  const auto op = by_rows(sum);
  EXPECT_EQ(faults(*op, {0x1p20, 0.3, -0x1p20}, {0.25}), 0);
  EXPECT_EQ(faults(*op, {1, 0.3, -1}, {0.3001}), 1);
}

TEST(Estimate, AllowsALongSumOneTermAfterAnother) {
  const Values x(20000, 0.1F);
  const float serial = std::accumulate(x.begin(), x.end(), 0.0F, std::plus<float>());
  ASSERT_GT(std::abs(serial - 2000), 0.1);
  EXPECT_EQ(faults(*by_rows(sum), x, {serial}), 0);
  EXPECT_EQ(faults(*by_rows(sum), x, {2020}), 1);
}

TEST(Estimate, AllowsNarrowIntermediatesOnlyIfTold) {
  const Values rounded = {kBFloat16.round(0.7) + 1};
  EXPECT_EQ(faults(*by_rows(sum), {0.7, 1}, rounded), 1);
  EXPECT_EQ(faults(*by_rows(sum, {}, DType::BFloat16), {0.7, 1}, rounded), 0);
}

TEST(Estimate, HoldsCopiesExactly) {
  const auto op = by_rows([](const Values& x) { return Values(x.rbegin(), x.rend()); });
  EXPECT_EQ(faults(*op, {1, 3}, {3, 1}), 0);
  EXPECT_EQ(faults(*op, {1, 3}, {3, 1 + 0x1p-23}), 1);
}

TEST(Estimate, AllowsTheOtherSideOfAStepOnlyWithinReach) {
  const auto op = by_rows(
      [](const Values& x) { return Values{std::clamp(std::nearbyint(x[0] * 3), -99.0, 99.0)}; }, DType::Int8);
  const auto wrong = [&](double x, double y) { return faults(*op, {x}, {y}, DType::Int8); };
  EXPECT_EQ(wrong(1.5, 4) + wrong(1.5, 5), 0);
  EXPECT_EQ(wrong(1.5, 3) + wrong(1.5, 6), 2);
  EXPECT_EQ(wrong(1.499, 5), 1);
}

TEST(Estimate, AllowsAnyOfManyTiedIndicesButEachOnlyOnce) {
  const auto top_two = [](const Values& x) {
    if (x.size() < 2) throw reference::NoVerdict("too short");
    Values order(x.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](double i) { return x[static_cast<std::size_t>(i)]; });
    return Values{order[0], order[1]};
  };
  const auto op = by_rows(top_two, DType::Int64);
  EXPECT_EQ(faults(*op, Values(500, 0), {417, 33}, DType::Int64), 0);
  EXPECT_GT(faults(*op, {2, 1, 2, 0}, {0, 0}, DType::Int64), 0);
  EXPECT_EQ(faults(*op, {2, 1, 2, 0}, {2, 1}, DType::Int64), 1);
}

TEST(Define, GeneratesOnlyCallsThatTheGoldenTakes) {
  const auto op = by_rows([](const Values& x) {
    if (x.size() % 4 != 0 || x.size() < 8 || x.size() > 300) throw reference::NoVerdict("refused");
    return sum(x);
  });
  EXPECT_EQ(op->signature.inputs[0].shape, "[A, 4*B]");
  cases::Suite suite(*op, Soc::Any, 1);
  std::set<std::int64_t> widths;
  for (int i = 0; i < 80; ++i) {
    const Call call = cases::expand(suite.next().recipe);
    EXPECT_NO_THROW(reference::realize(call));
    widths.insert(call.input("x").shape()[1]);
  }
  EXPECT_EQ(*widths.begin(), 8);
  EXPECT_EQ(*widths.rbegin(), 300);
}

TEST(Define, RefusesAGoldenThatIsNoFunction) {
  EXPECT_THAT(
      [] { by_rows([calls = std::make_shared<double>()](const Values&) { return Values{++*calls}; }); },
      ThrowsMessage<Error>(HasSubstr("two different y")));
  EXPECT_THAT([] { by_rows([](const Values&) -> Values { throw reference::NoVerdict("it raised"); }); },
              ThrowsMessage<Error>(HasSubstr("for the example x=float32[3,8], it raised")));
}

}  // namespace
}  // namespace npuref::golden
