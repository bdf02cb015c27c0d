// Each operator's bounds, on cases small enough to work out by hand from docs/judge.md. A bound that is too
// narrow fails the properties; only these tests notice one that is too wide.
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <numeric>

#include "npuref/core/convert.h"
#include "npuref/infer/inference.h"
#include "npuref/reference/error_bounds.h"
#include "npuref/reference/reference.h"
#include "npuref/runtime/operators.h"

namespace npuref::reference {
namespace {

constexpr double kU = kRoundoff;

// The bounds of one output. The cases are too small to be split between threads.
std::vector<double> bounds_of(const Call& call, std::size_t output) {
  struct Recorder : Sink {
    std::map<std::size_t, std::vector<double>> all;

    void declare(std::size_t output, DType, Shape shape, Rounding) override {
      all[output].resize(element_count(shape));
    }
    void put(std::size_t output, std::int64_t offset, std::span<const double>,
             std::span<const double> bounds) override {
      std::copy(bounds.begin(), bounds.end(), all[output].begin() + offset);
    }
    bool wants_bounds() const override { return true; }
  } recorder;
  call.op().reference(call, recorder);
  return recorder.all[output];
}

#define EXPECT_CLOSE(actual, expected) EXPECT_NEAR((actual) / (expected), 1, 1e-4)

TEST(NsaCompressBound, IsHalfAnUlpOfTheLargestPartialSumForEachAddition) {
  Call call(get_operator("NsaCompress"));
  call.set_input("input", from_doubles(DType::BFloat16, {3, 1, 2}, {5, 0, -3, 0, 2, 0}))
      .set_input("weight", from_doubles(DType::BFloat16, {3, 1}, {1, 2, 2}))
      .set_input("actSeqLen", Tensor::of<std::int64_t>(DType::Int64, {3}))
      .set_attribute("compressBlockSize", 3)
      .set_attribute("compressStride", 1);
  const std::vector<double> bounds = bounds_of(call, 0);
  EXPECT_CLOSE(bounds[0], 2 * 8 * kU);
  EXPECT_EQ(bounds[1], 0);
}

// One row; shard i has lse[i] and the single value go[i].
Call merging(const std::vector<double>& lse, const std::vector<double>& go) {
  Call call(get_operator("AttentionUpdate"));
  for (std::size_t i = 0; i < lse.size(); ++i) {
    call.list("lse").push_back(from_doubles(DType::Float32, {1}, {lse[i]}));
    call.list("go").push_back(from_doubles(DType::Float32, {1, 1}, {go[i]}));
  }
  return call.set_attribute("update_type", 1);
}

TEST(AttentionUpdateBound, GrowsWithTheLseAndTheStages) {
  const auto lse_bound = [](std::size_t shards, double lse) {
    return bounds_of(merging(std::vector(shards, lse), std::vector(shards, 1.0)), 1)[0];
  };
  EXPECT_CLOSE(lse_bound(2, 40), 64 * kU + 132 * kU);
  EXPECT_CLOSE(lse_bound(16, 40), 64 * kU + 160 * kU);
  EXPECT_CLOSE(lse_bound(17, 40), 2 * 64 * kU + 162 * kU);
  EXPECT_CLOSE(lse_bound(31, 40), 3 * 64 * kU + 190 * kU);
  // ln(sp + 2) lies between a quarter of these two ulps.
  EXPECT_CLOSE(lse_bound(5, 0x1.8p25), 4.0);
  EXPECT_EQ(lse_bound(5, 0x1.8p26), 0);
  EXPECT_CLOSE(lse_bound(6, 0x1.8p26), 8.0);
}

TEST(AttentionUpdateBound, WeighsEachShardsError) {
  const double weight = std::exp(-20.0);
  const double output = bounds_of(merging({40, 20}, {0, 3}), 0)[0];
  EXPECT_CLOSE(output, (196 + 132 + 3 * 20) * kU * weight * 3 + kFloat32.ulp(3 * weight) / 2);
}

TEST(AttentionUpdateBound, LeavesOpenAnInfinityWhoseWeightMayVanish) {
  const auto bound = [](double lse, double go) { return bounds_of(merging({0, lse}, {1, go}), 0)[0]; };
  EXPECT_LT(bound(-87, INFINITY), 1);
  EXPECT_EQ(bound(-87.5, INFINITY), kUnspecified);
  EXPECT_EQ(bound(-104.5, INFINITY), kUnspecified);
  EXPECT_LT(bound(-105, INFINITY), 1);
  EXPECT_LT(bound(-100, 1), 1);
}

TEST(MhcPreBound, FollowsTheFormula) {
  enum Output { kHin, kPost, kRes, kInvRms, kMix, kPre };
  Call call(get_operator("MhcPre"));
  call.set_input("x", from_doubles(DType::BFloat16, {1, 1, 2}, {3, 3}))
      .set_input("phi", from_doubles(DType::Float32, {3, 2}, {0, 0, 0, 0, 1, 1}))
      .set_input("alpha", from_doubles(DType::Float32, {3}, {1, 1, 1}))
      .set_input("bias", Tensor::zeros(DType::Float32, {3}))
      .set_attribute("out_flag", 1)
      .set_attribute("norm_eps", 0)
      .set_attribute("hc_eps", 0);
  const auto bound = [&](Output output, std::size_t i = 0) { return bounds_of(call, output)[i]; };
  const double mix = 4 * kU + 3 * kU * 6;
  const double relative_inv_rms = (16.0 / 18 + 3 + 3) * kU / 2 + 8 * kU;
  const double sigmoid = 8 * kU / 4 + 2 * kU + 6 * kU / 2;
  EXPECT_CLOSE(bound(kMix, 2), mix);
  EXPECT_CLOSE(bound(kInvRms), relative_inv_rms / 3);
  EXPECT_CLOSE(bound(kRes), mix / 3 + 2 * relative_inv_rms + 3 * 2 * kU);
  EXPECT_CLOSE(bound(kPre), sigmoid + kU / 2);
  EXPECT_CLOSE(bound(kPost), 2 * sigmoid + 2 * kU);
  EXPECT_CLOSE(bound(kHin), 3 * bound(kPre) + 1.5 * kU);

  call.set_input("x", from_doubles(DType::BFloat16, {1, 1, 2}, {0x1p70, 1}));
  EXPECT_EQ(bound(kInvRms), kUnspecified);
  EXPECT_EQ(bound(kHin), kUnspecified);
}

TEST(MhcPreBound, IsNotWidenedByAConstantTokenAlone) {
  constexpr std::int64_t kWidth = 4096;
  std::vector<double> row(kWidth);
  for (std::size_t i = 0; i < row.size(); ++i) row[i] = kFloat32.round(1.5 + std::sin(i) / 2);
  Tensor phi = Tensor::zeros(DType::Float32, {2, kWidth});
  write_values(phi, 0, row);
  Call call(get_operator("MhcPre"));
  call.set_input("x", from_doubles(DType::BFloat16, {1, 1, kWidth}, std::vector(kWidth, 1.0)))
      .set_input("phi", phi)
      .set_input("alpha", Tensor::zeros(DType::Float32, {2}))
      .set_input("bias", Tensor::zeros(DType::Float32, {2}))
      .set_attribute("out_flag", 1);
  const double h_mix = bounds_of(call, 4)[0];
  EXPECT_CLOSE(h_mix,
               long_sum_error(row, repeats(row)) + 3 * kU * std::accumulate(row.begin(), row.end(), 0.0));
  EXPECT_LT(h_mix, long_sum_error(row, kWidth) / 2);
}

TEST(DynamicMxQuantBound, LeavesOpenOnlyWhatTheDocsList) {
  const auto open = [](DType dtype, const Shape& shape, double value, std::int64_t algorithm = 2) {
    Call call(get_operator("DynamicMxQuant"));
    call.set_input("x", from_doubles(dtype, shape, std::vector(element_count(shape), value)));
    call.set_attribute("axis", 0).set_attribute("scale_alg", algorithm);
    return std::pair(bounds_of(call, 0).back() > 0, bounds_of(call, 1)[0] > 0);
  };
  constexpr std::pair kNeither(false, false);
  EXPECT_EQ(open(DType::BFloat16, {31, 1}, 0x1p-125), std::pair(true, true));
  EXPECT_EQ(open(DType::BFloat16, {2}, NAN), std::pair(true, false));
  EXPECT_EQ(open(DType::BFloat16, {31, 1}, 0x1p-124), kNeither);
  EXPECT_EQ(open(DType::BFloat16, {31, 1}, 0x1p-126), kNeither);
  EXPECT_EQ(open(DType::BFloat16, {32, 1}, 0x1p-125), kNeither);
  EXPECT_EQ(open(DType::BFloat16, {31}, 0x1p-125), kNeither);
  EXPECT_EQ(open(DType::Float32, {31, 1}, 0x1p-125), kNeither);
  EXPECT_EQ(open(DType::BFloat16, {31, 1}, 0x1p-125, 0), kNeither);
}

}  // namespace
}  // namespace npuref::reference
