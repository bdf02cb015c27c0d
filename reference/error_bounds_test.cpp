#include "npuref/reference/error_bounds.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include "npuref/core/float_format.h"

namespace npuref::reference {
namespace {

constexpr int kTerms = 28672;

std::vector<double> make_terms(const std::function<double(int, double)>& term) {
  std::mt19937 random(1);
  std::vector<double> terms(kTerms);
  for (int i = 0; i < kTerms; ++i) terms[i] = static_cast<float>(term(i, random() * 0x1p-32));
  return terms;
}

double error_in_lanes(const std::vector<double>& terms, std::size_t lanes) {
  std::vector<float> sums(lanes);
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i % lanes] += static_cast<float>(terms[i]);
  return std::abs(std::accumulate(sums.begin(), sums.end(), 0.0F) -
                  std::accumulate(terms.begin(), terms.end(), 0.0));
}

TEST(SumsExactly, NeedsEveryTermOnTheGridOfTheLargestPartialSum) {
  EXPECT_TRUE(sums_exactly(std::vector{0x1p23, 1.0, -0x1p22}));
  EXPECT_FALSE(sums_exactly(std::vector{0x1p23, 1.0, -0x1p23}));
  EXPECT_TRUE(sums_exactly(std::vector{0x1p-126, 0.0}));
  EXPECT_FALSE(sums_exactly(std::vector{0x1p-127, 0x1p-127}));
  EXPECT_FALSE(sums_exactly(std::vector{0x1p127, 0x1p127, -0x1p127}));
}

TEST(LongSumError, HoldsWhereRoundingErrorsConspire) {
  const std::vector<std::function<double(int, double)>> kinds = {
      [](int, double u) { return 2 * u - 1; },
      [](int, double u) { return u; },
      [](int, double) { return 0.1; },
      [](int i, double) { return i < kTerms / 2 ? 0.1 : 0.7; },
      [](int i, double) { return i % 2 == 0 ? 0.3 : -0.1; },
      [](int, double u) { return 1.001 + 1e-4 * u; },
      [](int, double u) { return std::pow(kBFloat16.round(1 + u), 2); },
      [](int i, double u) { return i == 0 ? 1 : 5e-8 * u; },
      [](int i, double u) { return i == 0 ? 1 : 2.7e-7 * (1 + u / 4); },
      [](int, double u) { return std::exp(-30 * u); },
  };
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    std::vector<double> terms = make_terms(kinds[kind]);
    const double bound = long_sum_error(terms, repeats(terms));
    for (int order = 0; order < 3; ++order) {
      for (const std::size_t lanes : {1, 2, 16}) {
        EXPECT_LE(error_in_lanes(terms, lanes), bound) << "kind " << kind << ", order " << order;
      }
      std::sort(terms.begin(), terms.end());
      if (order == 1) std::reverse(terms.begin(), terms.end());
    }
  }
}

TEST(LongSumError, IsFarBelowTheWorstCaseOnOrdinaryData) {
  const std::vector<double> terms = make_terms([](int, double u) { return u; });
  const double sum = std::accumulate(terms.begin(), terms.end(), 0.0);
  EXPECT_LT(long_sum_error(terms, repeats(terms)), sum_error(sum, sum, kTerms) / 20);
}

TEST(LongSumError, IsSevenDeviationsAndTwiceTheBias) {
  // The sum is near 2^14 * 1.5, where half an ulp is 2^-10; each term lies 2^-12 above a multiple of the ulp.
  std::vector<double> terms(16384, 1.5 + 0x1p-12);
  const double random = 7 * std::sqrt(16384 * 4 / 3.0) * 0x1p-10;
  EXPECT_DOUBLE_EQ(long_sum_error(terms, 4), random + 2 * 16384 * 0x1p-12);
  terms.resize(2 * terms.size(), -terms[0]);
  terms.resize(2 * terms.size(), 0);
  EXPECT_DOUBLE_EQ(long_sum_error(terms, 2), random + 2 * 32768 * 0x1p-12);
}

TEST(Repeats, CountsEqualMagnitudesButNotZeros) {
  EXPECT_EQ(repeats(std::vector<double>{2, -2, 2, 0, 0}), 3);
  EXPECT_EQ(repeats(std::vector<double>{0}), 1);
  EXPECT_NEAR(repeats(make_terms([](int, double u) { return u; })), 1, 0.3);
}

TEST(Bounded, AddsOneRoundingToWhatItInherits) {
  const Bounded a{-3, 0.5};
  const Bounded b{5, 0.25};
  EXPECT_DOUBLE_EQ((a + b).error, 0.75 + 2.75 * kRoundoff);
  EXPECT_DOUBLE_EQ((a * b).error, 3.375 + 18.375 * kRoundoff);
  EXPECT_DOUBLE_EQ(inverse_sqrt({4, 3}).error, 0.5 + 8 * kRoundoff);
  EXPECT_NEAR(sigmoid({2, 2}).error, sigmoid({2}).value - 0.5, 1e-6);
  EXPECT_NEAR(sigmoid({-2, 2}).error, 0.5 - sigmoid({-2}).value, 1e-6);
  EXPECT_EQ((Bounded{0} * b).error, 0);
  EXPECT_DOUBLE_EQ((Bounded{1e-30} * Bounded{1e-30}).error, kUnderflow);
}

TEST(Bounded, IsOpenWhereFloat32CouldGoEitherWay) {
  EXPECT_EQ((Bounded{1e30} * Bounded{1e30}).error, kUnspecified);
  EXPECT_EQ((Bounded{3e38, 1e38} + Bounded{1}).error, kUnspecified);
  EXPECT_EQ((Bounded{INFINITY} * Bounded{1, 1}).error, kUnspecified);
  EXPECT_EQ((Bounded{1, 1} * Bounded{INFINITY}).error, kUnspecified);
  EXPECT_EQ((Bounded{INFINITY} * Bounded{1, 0.5}).error, 0);
  EXPECT_EQ((Bounded{INFINITY} * Bounded{0}).error, 0);
  EXPECT_EQ((Bounded{NAN} + Bounded{1, kUnspecified}).error, kUnspecified);
  EXPECT_EQ((Bounded{0} * Bounded{1, kUnspecified}).error, kUnspecified);
  EXPECT_EQ(inverse_sqrt({1, 1}).error, kUnspecified);
  EXPECT_EQ(inverse_sqrt({1, 2}).error, kUnspecified);
  EXPECT_EQ(sigmoid({1, kUnspecified}).error, kUnspecified);
}

// Each function is tried at both ends of its operands' intervals, in the float32 forms that devices use.
TEST(Bounded, HoldsWhatFloat32Computes) {
  struct Form {
    const char* name;
    Bounded (*bounded)(Bounded, Bounded);
    float (*device)(float, float);
  };
  const std::vector<Form> forms = {
      {"-", [](Bounded a, Bounded b) { return a - b; }, [](float a, float b) { return a - b; }},
      {"/", [](Bounded a, Bounded b) { return a / b; }, [](float a, float b) { return a * (1 / b); }},
      {"max", max, [](float a, float b) { return std::max(a, b); }},
      {"min", min, [](float a, float b) { return std::min(a, b); }},
      {"sqrt", [](Bounded a, Bounded) { return sqrt(abs(a)); },
       [](float a, float) { return std::sqrt(std::abs(a)); }},
      {"exp", [](Bounded a, Bounded) { return exp(a); },
       [](float a, float) { return std::exp2(a * 1.442695F); }},
      {"log", [](Bounded a, Bounded) { return log(abs(a)); },
       [](float a, float) { return std::log2(std::abs(a)) * 0.6931472F; }},
      {"tanh", [](Bounded a, Bounded) { return tanh(a); }, [](float a, float) { return std::tanh(a); }},
      {"bfloat16", [](Bounded a, Bounded) { return rounded_to(kBFloat16, a); },
       [](float a, float) { return static_cast<float>(kBFloat16.round(a)); }},
  };
  std::mt19937 random(1);
  const auto draw = [&] { return static_cast<int>(random() % 80000 - 40000) * 0x1p-10 + 0x1p-11; };
  for (int i = 0; i < 2000; ++i) {
    const Bounded a(draw(), i % 2 * 0x1p-12);
    const Bounded b(i % 3 == 0 ? a.value + 0x1p-13 : draw(), i % 4 * 0x1p-14);
    for (const auto& [name, bounded, device] : forms) {
      const Bounded result = bounded(a, b);
      double worst = 0;
      for (const double x : {a.value - a.error, a.value + a.error}) {
        for (const double y : {b.value - b.error, b.value + b.error})
          worst =
              std::max(worst, std::abs(device(static_cast<float>(x), static_cast<float>(y)) - result.value));
      }
      ASSERT_LE(worst, result.error) << name << " of " << a.value << ", " << b.value;
      ASSERT_LE(result.error, 4 * worst + 200 * kRoundoff * (1 + std::abs(result.value)) + a.error) << name;
    }
  }
}

TEST(Bounded, CountsTheRoundingOfAConstant) {
  EXPECT_EQ(Bounded(0.5).error, 0);
  EXPECT_EQ(Bounded(0.1).error, 0.1F - 0.1);
  EXPECT_EQ((Bounded(1) / Bounded(1, 1)).error, kUnspecified);
  EXPECT_EQ(exp(Bounded(89)).error, kUnspecified);
  EXPECT_EQ(exp(Bounded(-INFINITY)).error, 0);
  EXPECT_EQ(max(5, unspecified(1)).error, kUnspecified);
}

TEST(SumError, IsAttainedByTermsThatAreAllLost) {
  const std::vector<double> terms = {1, 0x1p-24, 0x1p-24, 0x1p-24};
  const double sum = 1 + 0x3p-24;
  EXPECT_DOUBLE_EQ(sum_error(sum, sum, 4), error_in_lanes(terms, 1));
}

TEST(SumError, LeavesOpenWhatOverflowsInSomeOrdersOnly) {
  EXPECT_EQ(sum_error(0, 1e39, 4), kUnspecified);
  EXPECT_EQ(sum_error(1e39, 1e39, 4), 0);
  EXPECT_EQ(sum_error(4e38, 4e38, 4), kUnspecified);
  EXPECT_EQ(sum_error(INFINITY, 1e39, 4), kUnspecified);
  EXPECT_EQ(sum_error(INFINITY, kFloat32.max(), 4), 0);
  EXPECT_EQ(sum_error(NAN, 1e39, 4), 0);
  EXPECT_NEAR(sum_error(1e-50, 1e-50, 4) / kUnderflow, 8, 1e-3);
}

}  // namespace
}  // namespace npuref::reference
