#include <cmath>

#include "npuref/reference/formula.h"

namespace npuref::reference::mhc_sinkhorn {
namespace {

enum Position { kY, kNorm, kSum };

// The chip lays the steps out by its cores' shares of the tokens. Up to this many, each core has one.
constexpr std::int64_t kMostTokensOfKnownLayout = 32;
constexpr std::int64_t kPaddedRow = 8;

// The relative error of the matrix. Following it through each division would double it every time, although
// a division takes out most of what the one before put in. So it is kept in two parts: what each entry
// collects for itself, and the spread between the factors by which whole rows and columns are off. A new
// factor is a weighted mean of the old ones, which cannot widen their spread.
class Drift {
 public:
  Drift(const ValueMatrix& start, double eps)
      : divisor_((start.rows() + 4) * kRoundoff),
        own_(eps < 0 ? kUnspecified
                     : start.unaryExpr([](Bounded x) { return x.error == 0 ? 0 : x.error / x.value; })
                           .maxCoeff()) {}

  // Called with the result of each division.
  void grow(const ExactMatrix& c) {
    own_ += 2 * kRoundoff + kUnderflow / (c == 0).select(1, c.abs()).minCoeff();  // a zero stays exact
    spread_ += 2 * (own_ + divisor_);
  }
  // What all rows have in common weighs the same in every mean, and so leaves the spread.
  void shrink(const ExactMatrix& by_rows, const ExactMatrix& by_columns) {
    spread_ -= spread_before_ * by_rows.colwise().minCoeff().sum() * by_columns.colwise().sum().minCoeff();
    spread_before_ = spread_;
  }

  ValueMatrix around(const ExactMatrix& values) const {
    const double relative = std::expm1(spread_ + own_);
    return values.unaryExpr([&](double value) {
      return Bounded(value, std::isnan(value) ? 0 : relative < 0.25 ? relative * value : kUnspecified);
    });
  }

 private:
  double divisor_;  // the error of a sum and its reciprocal
  double own_;
  double spread_ = 0;
  double spread_before_ = 0;
};

ValueMatrix softmax_of_rows(ValueMatrix x) {
  for (auto row : x.rowwise()) {
    const Values powers = (row.transpose() - largest(row.transpose())).exp();
    row = (powers / sum(powers)).transpose();
  }
  return x;
}

// One token's part of norm_out and sum_out. Rows are padded with values that mean nothing.
class Steps {
 public:
  Steps(Sink& sink, const Call& call, std::int64_t token)
      : norms_(sink, {kNorm}),
        sums_(sink, {kSum}),
        step_(token * 2 * call.integer("num_iters")),
        is_open_(element_count(leading_dims(call.input("h_res"), 2)) > kMostTokensOfKnownLayout) {}

  void put(const ValueMatrix& matrix, const Values& divisors) {
    const std::int64_t n = matrix.rows();
    ValueMatrix padded = ValueMatrix::Constant(ceil_div(n, kPaddedRow) * kPaddedRow, n + 1, unspecified(0));
    padded.topLeftCorner(n, n) = matrix.transpose();
    padded.col(n).head(divisors.size()) = divisors;
    if (is_open_) padded = padded.unaryExpr(&unspecified);
    norms_.put(step_ * n * padded.rows(), std::span(padded.data(), n * padded.rows()));
    sums_.put(step_++ * padded.rows(), std::span(&padded(0, n), padded.rows()));
  }

  void flush() {
    norms_.flush();
    sums_.flush();
  }

 private:
  Stream norms_;
  Stream sums_;
  std::int64_t step_;
  bool is_open_;
};

}  // namespace

void compute(const Call& call, Sink& sink) {
  const Tensor& h_res = call.input("h_res");
  const std::int64_t n = h_res.shape().back();
  const std::int64_t iterations = call.integer("num_iters");
  const double eps = call.real("eps");
  const bool traces = call.integer("out_flag") == 1;
  if (traces) {
    const std::int64_t norms =
        h_res.size() == 0 ? 0 : h_res.size() / n * 2 * iterations * ceil_div(n, kPaddedRow) * kPaddedRow;
    sink.declare(kNorm, DType::Float32, {norms});
    sink.declare(kSum, DType::Float32, {norms == 0 ? 0 : norms / n});
  }
  if (h_res.size() == 0) return sink.declare(kY, DType::Float32, h_res.shape());

  for_each_row(sink, leading_dims(h_res, 2), 2 * iterations * n * n, [&](Row& token) {
    const ValueMatrix softmax = softmax_of_rows(token.of(h_res).reshaped(n, n).transpose());
    const ValueMatrix start = softmax + Bounded(eps);
    ExactMatrix c = start.unaryExpr([](Bounded x) { return x.value; });
    ExactMatrix by_rows = c;
    Exact divisors;
    Drift drift(start, eps);
    std::optional<Steps> steps;
    if (traces) steps.emplace(sink, call, token.index()).put(softmax, {});

    for (std::int64_t step = 1; step < 2 * iterations; ++step) {
      if (step % 2 == 0) {
        divisors = c.rowwise().sum() + eps;
        by_rows = c.colwise() /= divisors;
      } else {
        divisors = c.colwise().sum().transpose() + eps;
        c.rowwise() /= divisors.transpose();
      }
      drift.grow(c);
      if (steps) steps->put(drift.around(c), drift.around(divisors));
      if (step % 2 == 1) drift.shrink(by_rows, c);
    }
    token.put({kY}, drift.around(c).transpose());
    if (steps) steps->flush();
  });
}

}  // namespace npuref::reference::mhc_sinkhorn
