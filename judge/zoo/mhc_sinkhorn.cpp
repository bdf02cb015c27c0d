#include <algorithm>
#include <cmath>

#include "npuref/judge/zoo/layers.h"

namespace npuref::zoo::mhc_sinkhorn {
namespace {

enum class Fault {
  None,
  Reciprocals,
  NoMaximum,
  NoEpsInSoftmax,
  NoEpsInDivisors,
  EndsWithRows,
  OneIterationLess,
  AtMost20,
  Float16Matrix,
  StepHasEps
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::Reciprocals, Kind::Correct, "reciprocals, and exp through exp2"},
    {Fault::NoMaximum, Kind::SpecialValues, "the row's maximum not subtracted"},
    {Fault::NoEpsInSoftmax, Kind::WrongConvention, "eps not added to the softmax"},
    {Fault::NoEpsInDivisors, Kind::WrongConvention, "eps not added to the divisors"},
    {Fault::EndsWithRows, Kind::WrongConvention, "the last division by columns left out"},
    {Fault::OneIterationLess, Kind::PartialReduction, "one iteration too few"},
    {Fault::AtMost20, Kind::PartialReduction, "at most 20 iterations"},
    {Fault::Float16Matrix, Kind::NarrowAccumulator, "the matrix kept in float16"},
    {Fault::StepHasEps, Kind::WrongConvention, "the first step stored with eps, as the vendor's page has it"},
};

class Matrix {
 public:
  Matrix(std::span<float> entries, std::size_t n, const Style& style, Fault fault)
      : entries_(entries), n_(n), style_(style), fault_(fault), ones_(n, 1), line_(n) {}

  void raise() const {
    for (std::size_t i = 0; i < n_; ++i) {
      const std::span<float> row = entries_.subspan(i * n_, n_);
      const float largest = fault_ == Fault::NoMaximum ? 0 : std::ranges::max(row);
      for (float& entry : row)
        entry = fault_ == Fault::Reciprocals ? exp_by_exp2(entry - largest) : std::exp(entry - largest);
    }
  }

  // Gives the divisors.
  Floats divide(bool by_rows, float eps) {
    Floats divisors(n_);
    for (std::size_t i = 0; i < n_; ++i) {
      const auto entry = [&](std::size_t k) -> float& { return entries_[by_rows ? i * n_ + k : k * n_ + i]; };
      for (std::size_t k = 0; k < n_; ++k) line_[k] = entry(k);
      divisors[i] = dot(style_, DType::Float32, ones_, line_) + eps;
      for (std::size_t k = 0; k < n_; ++k) {
        entry(k) = fault_ == Fault::Reciprocals ? entry(k) * (1 / divisors[i]) : entry(k) / divisors[i];
        if (fault_ == Fault::Float16Matrix) entry(k) = narrow(kFloat16, entry(k));
      }
    }
    return divisors;
  }

 private:
  std::span<float> entries_;
  std::size_t n_;
  const Style& style_;
  Fault fault_;
  Floats ones_;
  Floats line_;
};

void append_padded(Floats& to, std::span<const float> rows, std::size_t n, float added = 0) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    to.push_back(rows[i] + added);
    if (i % n == n - 1) to.resize((to.size() + 7) / 8 * 8, 7);
  }
}

NamedTensors sinkhorn(const Call& call, const Style& style, Fault fault) {
  const Tensor& input = call.input("h_res");
  const std::size_t n = input.shape().back();
  const float eps = call.real("eps");
  const bool traces = call.integer("out_flag") == 1;
  const std::int64_t steps = 2 * call.integer("num_iters");
  std::int64_t done = fault == Fault::AtMost20 ? 40 : steps;
  done -= fault == Fault::EndsWithRows ? 1 : fault == Fault::OneIterationLess && steps > 2 ? 2 : 0;
  Floats y = floats_of(input);
  Floats norms;
  Floats sums;
  for (std::size_t first = 0; first < y.size(); first += n * n) {
    const std::span<float> entries = std::span(y).subspan(first, n * n);
    Matrix matrix(entries, n, style, fault);
    matrix.raise();
    Floats divisors;
    for (std::int64_t step = 0; step < steps; ++step) {
      if (step < done)
        divisors = matrix.divide(step % 2 == 0, step == 0 || fault == Fault::NoEpsInDivisors ? 0 : eps);
      if (traces) {
        append_padded(norms, entries, n, step == 0 && fault == Fault::StepHasEps ? eps : 0);
        append_padded(sums, divisors, n);
      }
      for (float& entry : entries) entry += step == 0 && fault != Fault::NoEpsInSoftmax ? eps : 0;
    }
  }
  NamedTensors outputs = {{"y", store(style, DType::Float32, input.shape(), y)}};
  if (traces)
    outputs.insert(outputs.end(), {{"norm_out", Tensor::of(DType::Float32, norms)},
                                   {"sum_out", Tensor::of(DType::Float32, sums)}});
  return outputs;
}

}  // namespace

Specimens specimens() {
  return specimens_from(
      sinkhorn, kFaults,
      {Slip::NarrowSum, Slip::DoubleRounded, Slip::RowTail, Slip::StaleRow, Slip::ShortOffsets});
}

}  // namespace npuref::zoo::mhc_sinkhorn
