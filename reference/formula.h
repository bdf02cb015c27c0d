#pragma once

#include <Eigen/Core>
#include <functional>
#include <mutex>

#include "npuref/core/vectorise.h"
#include "npuref/reference/error_bounds.h"
#include "npuref/reference/reference.h"

template <>
struct Eigen::NumTraits<npuref::reference::Bounded> : GenericNumTraits<npuref::reference::Bounded> {
  enum { IsSigned = 1, RequireInitialization = 0 };
};

// What a reference is written in: Eigen arrays of values that carry their error. The bounds, the threads and
// the outputs' shapes then follow from the formula. This is the whole of RmsNorm:
//
//   const Tensor& input = call.input("x");
//   const Values gamma = values_of(call.input("gamma"));
//   for_each_row(sink, leading_dims(input, 1), gamma.size(), [&](Row& row) {
//     const Values x = row.of(input);
//     row.put({0, input.dtype()}, x * inverse_sqrt(mean(x.square()) + call.real("epsilon")) * gamma);
//   });
//
// Eigen is column-major, so a tensor's row is an array's column. Programs that include this link
// Eigen3::Eigen.
namespace npuref::reference {

// Unaligned, so that arrays can pass between code built for different instruction sets.
template <class Scalar, int kColumns = 1>
using Array = Eigen::Array<Scalar, Eigen::Dynamic, kColumns, Eigen::DontAlign>;

using Values = Array<Bounded>;
using ValueMatrix = Array<Bounded, Eigen::Dynamic>;

// An input's elements as they are, for the large sums below. Eigen's own arithmetic on them adds no error.
using Exact = Array<double>;
using ExactMatrix = Array<double, Eigen::Dynamic>;

// `columns` runs of `rows` elements; the first starts at `offset`, and each next one `stride` further on.
ExactMatrix read(const Tensor& tensor, std::int64_t offset, std::int64_t rows, std::int64_t columns = 1,
                 std::int64_t stride = 0);
inline Exact read(const Tensor& tensor) { return read(tensor, 0, tensor.size()); }
inline Values values_of(const Tensor& tensor) { return read(tensor).cast<Bounded>(); }

// Arrays also have Eigen's + - * /, abs(), square(), sqrt(), exp(), log() and tanh(). For the other functions
// of error_bounds.h, use unaryExpr() or elementwise().
template <class Derived>
auto sigmoid(const Eigen::ArrayBase<Derived>& x) {
  return x.unaryExpr([](Bounded element) { return sigmoid(element); });
}

// Replaces each x[i] by function(x[i], others[i]...). On long rows it is several times as fast as Eigen's own
// loop.
template <class Function, class... Others>
NPUREF_FOR_EACH_CPU void elementwise(Eigen::Ref<Values> x, const Function function, const Others&... others) {
  [&](Bounded* const to, const Eigen::Index size, const auto* const... from) {
    for (Eigen::Index i = 0; i < size; ++i) {
      const auto [value, error] = function(Bounded(to[i].value, to[i].error), from[i]...);
      to[i].value = value;
      to[i].error = error;
    }
  }(x.data(), x.size(), others.data()...);
}

// Each of these sums holds for any order of its terms, which Eigen's own sum() does not.
// A common factor may be applied to the terms or to the sum.
Bounded sum(const Values& terms);
Bounded mean(const Values& x);
inline Bounded dot(const Values& a, const Values& b) { return sum(a * b); }
// As mean(x.square()), but many times faster.
Bounded mean_square(const Exact& x);
// -inf if there is none.
Bounded largest(const Values& x);

// The sum over i of weights[i] * terms.col(i).
Values weighted_sum(const Eigen::Ref<const ExactMatrix>& terms, const Values& weights);
// The same where both factors and the result have one 16-bit `dtype`, so that the products are exact.
Values weighted_sum(const Eigen::Ref<const ExactMatrix>& terms, const Values& weights, DType dtype);

// A matrix of long rows that multiplies many vectors.
class Projection {
 public:
  explicit Projection(ExactMatrix transposed) : transposed_(std::move(transposed)) {}

  Values operator*(const Exact& vector) const;

 private:
  ExactMatrix transposed_;
  mutable std::once_flag measured_;
  mutable Exact repeats_;
  mutable Exact magnitudes_;
};

struct Output {
  std::size_t position;  // in the signature
  DType dtype = DType::Float32;
  Rounding rounding = Rounding::NearestEven;
  bool bit_exact = false;  // every element that is not unspecified, the sign of a zero included
};

// Gathers one thread's values of a declared output, to give them to the sink in long runs.
class Stream {
 public:
  Stream(Sink& sink, Output output) : sink_(&sink), output_(output) {}

  void put(std::int64_t offset, std::span<const Bounded> values);
  // Column after column, each `stride` elements after the one before.
  void put(std::int64_t offset, const ValueMatrix& columns, std::int64_t stride);
  // Must follow the last put().
  void flush();

  const Output& output() const { return output_; }

 private:
  Sink* sink_;
  Output output_;
  std::int64_t offset_ = 0;
  std::vector<double> values_;
  std::vector<double> bounds_;
};

class Row;

// Runs `formula` for each index of the dims `rows`, on several threads; one row reads about `work` elements.
// An output's shape is `rows`, followed by the extents of what the formula puts. Where there is no row, the
// formula runs once on zeros to find them. If the sink wants only a few elements, all of outputs that the
// formula puts, only their rows are computed and the reference then ends.
void for_each_row(Sink& sink, const Shape& rows, std::int64_t work, const std::function<void(Row&)>& formula);

// All but the last `trailing` dims.
inline Shape leading_dims(const Tensor& tensor, std::size_t trailing) {
  return {tensor.shape().begin(), tensor.shape().end() - static_cast<std::ptrdiff_t>(trailing)};
}

class Row {
 public:
  std::int64_t index() const { return index_; }

  // This row of a tensor whose first dims are the rows'; of a list, one column for each member.
  Values of(const Tensor& tensor) const { return exact(tensor).cast<Bounded>(); }
  Exact exact(const Tensor& tensor) const { return exact(std::span(&tensor, 1)); }
  ExactMatrix exact(std::span<const Tensor> list) const;

  // Gives this row of an output: a value adds no dim to its shape, a vector one, and a matrix two.
  void put(const Output& output, Bounded value) { put(output, {&value, 1}, {}); }
  template <class Derived>
  void put(const Output& output, const Eigen::ArrayBase<Derived>& array) {
    // eval() would leave a transpose in row-major order.
    const Array<Bounded, Derived::ColsAtCompileTime == 1 ? 1 : Eigen::Dynamic>& values = array.derived();
    const std::array<std::int64_t, 2> extents = {values.cols(), values.rows()};
    put(output, {values.data(), static_cast<std::size_t>(values.size())},
        std::span(extents).last(Derived::ColsAtCompileTime == 1 ? 1 : 2));
  }
  void put(const Output& output, std::span<const Bounded> values, std::span<const std::int64_t> extents);
  // Announces an output ahead of put(), so that Sink::given() knows it.
  Stream& declare(const Output& output, std::span<const std::int64_t> extents);

 private:
  friend void for_each_row(Sink&, const Shape&, std::int64_t, const std::function<void(Row&)>&);
  struct Shared;
  explicit Row(Shared& shared) : shared_(&shared) {}

  Shared* shared_;
  std::int64_t index_ = 0;
  std::vector<std::pair<Stream, Shape>> streams_;
};

// How many elements one task takes on: enough to be worth a thread, few enough to stay in cache.
inline constexpr std::int64_t kTaskElements = 8192;

}  // namespace npuref::reference
