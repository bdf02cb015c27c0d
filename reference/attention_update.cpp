#include <cmath>

#include "npuref/core/parallel.h"
#include "npuref/reference/arrays.h"
#include "npuref/reference/error_bounds.h"
#include "npuref/reference/reference.h"

namespace npuref::reference {
namespace {

enum Output { kOutput, kLse };

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Atlas A2/A3 merges lists longer than 16 in stages, into a state that starts as one more, all but empty,
// shard.
constexpr std::int64_t kMostShardsAtOnce = 16;
constexpr std::int64_t kShardsPerStage = 15;
constexpr double kInitialLse = -1e38F;

std::int64_t stages(std::int64_t shards) {
  return shards <= kMostShardsAtOnce ? 1 : ceil_div(shards, kShardsPerStage);
}

// The relative error of exp, ln and the sum of `shards` exponentials together.
double arithmetic_error(std::int64_t shards) { return (shards + 64) * 2 * kRoundoff; }

double exact_exp(double x) { return std::exp(x); }

// L = float32(m + ln(sum of exp(l - m)))
Bounded merged_lse(const Eigen::Ref<const Eigen::ArrayXd>& lse) {
  const bool staged = stages(lse.size()) > 1;
  const double most = std::max(lse.maxCoeff(), staged ? kInitialLse : -kInfinity);
  const double sum = (lse - most).unaryExpr(&exact_exp).sum() + (staged ? std::exp(kInitialLse - most) : 0);
  const double merged = kFloat32.round(most + std::log(sum));
  // Beside a huge sentinel the logarithm is lost whole, on every device alike.
  const double step = kFloat32.ulp(most);
  const bool exact = std::isnan(merged) || (step > 4 && std::log(lse.size() + 2.0) < step / 4);
  return {merged, exact ? 0 : stages(lse.size()) * kFloat32.ulp(merged) + arithmetic_error(lse.size())};
}

// w = exp(l - L), or 0 where that underflows float32.
double weight_of(double lse, double merged) {
  const double weight = std::exp(lse - merged);
  return weight <= 0x1p-150 ? 0 : weight;
}

double weight_error(double lse, Bounded merged, std::int64_t shards) {
  const double exponent = lse - merged.value;
  if (!std::isfinite(exponent)) return 0;
  const double relative =
      std::expm1(std::min(merged.error, 200.0)) + arithmetic_error(shards) - 3 * kRoundoff * exponent;
  return relative * weight_of(lse, merged.value) + kUnderflow;
}

// Whether one device may keep the weight while another, flushing subnormals or merging in stages, has 0.
bool may_vanish(double exponent, std::int64_t shards) {
  return exponent < -87 && exponent > -105.0 * stages(shards);
}

}  // namespace

// output[n] = sum over i of exp(lse_i[n] - L[n]) * go_i[n]
void attention_update(const Call& call, Sink& sink) {
  const std::vector<Tensor>& go = call.list("go");
  const std::int64_t shards = std::ssize(go);
  const std::int64_t rows = call.input("lse").size();
  const std::int64_t width = go[0].shape()[1];
  const bool with_lse = call.integer("update_type") == 1;
  const bool with_bounds = sink.wants_bounds();
  sink.declare(kOutput, go[0].dtype(), {rows, width});
  if (with_lse) sink.declare(kLse, DType::Float32, {rows});

  parallel_for(rows, kTaskElements / std::max(width, shards), [&](std::int64_t begin, std::int64_t end) {
    const std::int64_t count = end - begin;
    Eigen::ArrayXXd lse(shards, count);
    for (std::int64_t i = 0; i < shards; ++i) lse.row(i) = load(call.list("lse")[i], begin, 1, count);
    lse = (lse == kInfinity).select(-kInfinity, lse);

    Eigen::ArrayXd merged(count);
    Eigen::ArrayXd merged_error(count);
    for (std::int64_t n = 0; n < count; ++n) {
      const Bounded row = merged_lse(lse.col(n));
      merged(n) = row.value;
      merged_error(n) = row.error;
    }
    if (with_lse) sink.put(kLse, begin, span_of(merged), span_of(merged_error));

    Eigen::ArrayXd weights(count);
    Eigen::ArrayXXd sum = Eigen::ArrayXXd::Zero(width, count);
    Eigen::ArrayXXd magnitude = Eigen::ArrayXXd::Zero(width, with_bounds ? count : 0);
    Eigen::ArrayXXd bound = magnitude;
    for (std::int64_t i = 0; i < shards; ++i) {
      weights = lse.row(i).transpose().binaryExpr(merged, &weight_of);
      add_weighted(go[i], begin * width, weights, width, sum);
      if (!with_bounds) continue;
      const Eigen::ArrayXXd shard = load(go[i], begin * width, width, count);
      for (std::int64_t n = 0; n < count; ++n) {
        magnitude.col(n) += finite_abs(weights(n) * shard.col(n));
        bound.col(n) +=
            weight_error(lse(i, n), {merged(n), merged_error(n)}, shards) * finite_abs(shard.col(n));
        if (may_vanish(lse(i, n) - merged(n), shards)) {
          bound.col(n) = shard.col(n).isInf().select(kUnspecified, bound.col(n));
        }
      }
    }
    if (with_bounds)
      bound += sum.binaryExpr(magnitude, [&](double s, double m) { return sum_error(s, m, shards); });
    sink.put(kOutput, begin * width, span_of(sum), span_of(bound));
  });
}

}  // namespace npuref::reference
