#include <cmath>

#include "npuref/reference/formula.h"

namespace npuref::reference::attention_update {
namespace {

enum Position { kOutput, kLse };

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
Bounded merged_lse(const Exact& lse) {
  const bool staged = stages(lse.size()) > 1;
  const double most = std::max(lse.maxCoeff(), staged ? kInitialLse : -kInfinity);
  const double sum = (lse - most).unaryExpr(&exact_exp).sum() + (staged ? std::exp(kInitialLse - most) : 0);
  const double merged = kFloat32.round(most + std::log(sum));
  // Beside a huge sentinel the logarithm is lost whole, on every device alike.
  const double step = kFloat32.ulp(most);
  const bool exact = std::isnan(merged) || (step > 4 && std::log(lse.size() + 2.0) < step / 4);
  return {merged, exact ? 0 : stages(lse.size()) * kFloat32.ulp(merged) + arithmetic_error(lse.size())};
}

// w = exp(l - L), or 0 where that underflows float32. weighted_sum() adds the last rounding.
Values weights(const Exact& lse, Bounded merged) {
  const double shared_error = std::expm1(std::min(merged.error, 200.0)) + arithmetic_error(lse.size());
  return (lse - merged.value).unaryExpr([&](double exponent) {
    const double exact = std::exp(exponent);
    const double value = exact <= 0x1p-150 ? 0 : exact;
    const double relative = shared_error - (3 * exponent + 1) * kRoundoff;
    return Bounded(value, std::isfinite(exponent) ? relative * value + kUnderflow : 0);
  });
}

// One device may keep a tiny weight while another, flushing subnormals or merging in stages, has 0. Times an
// infinity, that is the difference between infinity and NaN.
void open_infinities_of_tiny_weights(Values& output, const ExactMatrix& go, const Exact& lse, double merged) {
  for (Eigen::Index i = 0; i < go.cols(); ++i) {
    if (lse(i) - merged < -87 && lse(i) - merged > -105.0 * stages(go.cols()))
      output = go.col(i).isInf().select(output.unaryExpr(&unspecified), output);
  }
}

}  // namespace

void compute(const Call& call, Sink& sink) {
  const std::vector<Tensor>& lses = call.list("lse");
  const std::vector<Tensor>& gos = call.list("go");
  const std::int64_t shards = std::ssize(gos);
  const bool with_lse = call.integer("update_type") == 1;
  if (lses[0].size() == 0) {  // rows that do not exist can be too wide to form
    if (with_lse) sink.declare(kLse, DType::Float32, lses[0].shape());
    return sink.declare(kOutput, gos[0].dtype(), gos[0].shape());
  }

  for_each_row(sink, lses[0].shape(), shards * gos[0].shape()[1], [&](Row& row) {
    const ExactMatrix go = row.exact(gos);
    const Exact lse = row.exact(lses).reshaped().unaryExpr([](double l) { return l == kInfinity ? -l : l; });
    const Bounded lse_m = merged_lse(lse);
    Values output = weighted_sum(go, weights(lse, lse_m));
    open_infinities_of_tiny_weights(output, go, lse, lse_m.value);

    row.put({kOutput, gos[0].dtype()}, output);
    if (with_lse) row.put({kLse}, lse_m);
  });
}

}  // namespace npuref::reference::attention_update
