#include "npuref/reference/formula.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>

#include "npuref/core/convert.h"
#include "npuref/core/parallel.h"
#include "npuref/runtime/operators.h"

namespace npuref::reference {
namespace {

using testing::ElementsAre;

// Softmax along the last axis, with each row's log-sum-exp and its magnitudes twice.
void softmax(const Call& call, Sink& sink) {
  const Tensor& input = call.input("x");
  for_each_row(sink, leading_dims(input, 1), input.shape().back(), [&](Row& row) {
    const Values x = row.of(input);
    const Values e = (x - largest(x)).exp();
    row.put({0}, e / sum(e));
    row.put({1}, largest(x) + log(sum(e)));
    row.put({2}, (-x).abs().replicate(1, 2));
  });
}

const Operator kSoftmax{
    .signature = {.name = "Softmax", .inputs = {{"x"}}, .outputs = {{"y"}, {"lse"}, {"twice"}}},
    .reference = softmax};

struct Recorder : Sink {
  std::vector<double> values;
  std::vector<double> bounds;

  void declare(std::size_t, DType, Shape, Rounding) override {}
  void put(std::size_t output, std::int64_t, std::span<const double> given,
           std::span<const double> errors) override {
    const std::scoped_lock lock(mutex);
    if (output != 0) return;
    values.insert(values.end(), given.begin(), given.end());
    bounds.insert(bounds.end(), errors.begin(), errors.end());
  }
  bool wants_bounds() const override { return true; }

  std::mutex mutex;
};

TEST(ForEachRow, TakesShapesFromTheArraysEvenWithoutRows) {
  for (const std::int64_t rows : {0, 1, 5000}) {
    const NamedTensors outputs =
        realize(Call(kSoftmax).set_input("x", Tensor::zeros(DType::Float16, {2, rows, 4})));
    EXPECT_THAT(outputs[0].tensor.shape(), ElementsAre(2, rows, 4));
    EXPECT_THAT(outputs[1].tensor.shape(), ElementsAre(2, rows));
    EXPECT_THAT(outputs[2].tensor.shape(), ElementsAre(2, rows, 2, 4));
    EXPECT_THAT(to_doubles(outputs[0].tensor), testing::Each(0.25));
  }
}

TEST(ForEachRow, RefusesRowsOfUnequalExtents) {
  Recorder sink;
  EXPECT_THROW(for_each_row(sink, {2}, 1, [](Row& row) { row.put({0}, Values::Zero(row.index() + 1)); }),
               std::logic_error);
}

TEST(ForEachRow, ComputesOnlyTheRowsThatASampleNeeds) {
  // Output 0 is the row's index, twice. Output 1 is a sum that the rows leave behind.
  const Operator op{.signature = {.name = "Count", .outputs = {{"index"}, {"sum"}}},
                    .reference = [](const Call&, Sink& sink) {
                      std::atomic<std::int64_t> sum = 0;
                      for_each_row(sink, {100}, 1, [&](Row& row) {
                        sum += row.index();
                        row.put({0}, Values::Constant(2, row.index()));
                      });
                      sink.declare(1, DType::Float32, {1});
                      sink.put(0, 200, std::vector<double>(1, sum));
                    }};
  Recorder few;
  sample(Call(op), {{0, {14, 15, 199}}}, few);
  EXPECT_THAT(few.values, ElementsAre(0, 0, 7, 7, 99, 99));
  Recorder all;
  sample(Call(op), {{0, {14}}, {1, {0}}}, all);
  EXPECT_EQ(all.values.size(), 201U);
  EXPECT_EQ(all.values.back(), 4950);
}

TEST(Formula, BoundsAFloat32SoftmaxFarBelowA16BitStep) {
  std::vector<double> x(300);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = kFloat32.round(5 * std::sin(i));
  const Call call = Call(kSoftmax).set_input("x", from_doubles(DType::Float32, {1, 300}, x));
  Recorder sink;
  softmax(call, sink);
  float total = 0;
  for (const double element : x) total += std::exp(static_cast<float>(element));
  for (std::size_t i = 0; i < x.size(); ++i) {
    EXPECT_NEAR(std::exp(static_cast<float>(x[i])) / total, sink.values[i], sink.bounds[i]);
    EXPECT_LT(sink.bounds[i], 0x1p-15 * sink.values[i]);
  }
  EXPECT_EQ(to_doubles(realize(call)[2].tensor)[4], -x[4]);
}

TEST(Formula, MeanSquareIsTheMeanOfTheSquares) {
  const Exact x = Exact::LinSpaced(9, -3, 5);
  const Bounded slow = mean(x.cast<Bounded>().square());
  EXPECT_DOUBLE_EQ(mean_square(x).value, slow.value);
  EXPECT_NEAR(mean_square(x).error / slow.error, 1, 1e-3);
}

TEST(DynamicMxQuant, StreamsScalesAlongsideElements) {
  struct Order : Recorder {
    std::int64_t ahead = 0;  // elements whose scales have not come yet
    std::int64_t most_ahead = 0;
    void put(std::size_t output, std::int64_t, std::span<const double> given,
             std::span<const double>) override {
      const std::scoped_lock lock(mutex);
      ahead += std::ssize(given) * (output == 0 ? 1 : -32);
      most_ahead = std::max(most_ahead, std::abs(ahead));
    }
  } sink;
  const Call call =
      Call(get_operator("DynamicMxQuant")).set_input("x", Tensor::zeros(DType::Float16, {64, 4096}));
  const int threads = num_threads();
  set_num_threads(1);
  call.op().reference(call, sink);
  set_num_threads(threads);
  EXPECT_EQ(sink.ahead, 0);
  EXPECT_LE(sink.most_ahead, 4 * kTaskElements);
}

// The two corners of rule C that its page spells out.
TEST(DynamicMxQuant, RuleCClampsAfterRoundingUpAndGivesNaNForInfinity) {
  const auto scale = [](double amax) {
    Call call(get_operator("DynamicMxQuant"));
    call.set_input("x", from_doubles(DType::Float32, {32, 1}, std::vector(32, amax)));
    return realize(call.set_attribute("axis", 0).set_attribute("scale_alg", 2))[1]
        .tensor.as<std::uint8_t>()[0];
  };
  EXPECT_EQ(scale(0x1.cp-126), 0);
  EXPECT_EQ(scale(0x1.cp-125), 1);
  EXPECT_EQ(scale(kFloat32.max()), 255);
  EXPECT_EQ(scale(kBFloat16.max()), 253);
}

}  // namespace
}  // namespace npuref::reference
