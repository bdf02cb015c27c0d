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

TEST(SumError, IsAttainedByTermsThatAreAllLost) {
  const std::vector<double> terms = {1, 0x1p-24, 0x1p-24, 0x1p-24};
  const double sum = 1 + 0x3p-24;
  EXPECT_DOUBLE_EQ(sum_error(sum, sum, 4), error_in_lanes(terms, 1));
}

TEST(SumError, LeavesOpenWhatOverflowsInSomeOrdersOnly) {
  EXPECT_EQ(sum_error(0, 1e39, 4), kUnspecified);
  EXPECT_EQ(sum_error(1e39, 1e39, 4), 0);
}

}  // namespace
}  // namespace npuref::reference
