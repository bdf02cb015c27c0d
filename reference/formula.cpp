#include "npuref/reference/formula.h"

#include <map>
#include <numeric>
#include <ranges>
#include <stdexcept>

#include "npuref/core/convert.h"
#include "npuref/core/parallel.h"

namespace npuref::reference {
namespace {

// Bounds cost several times as much as the large sums themselves, so those skip them where no one asks.
thread_local bool bounds_wanted = true;

template <class Vector>
std::span<const double> span_of(const Vector& vector) {
  return {vector.data(), static_cast<std::size_t>(vector.size())};
}

// |x|, with infinities and NaN as 0: what the finite terms of a sum can add up to.
template <class Derived>
auto finite_abs(const Eigen::ArrayBase<Derived>& x) {
  return x.unaryExpr([](double value) { return std::abs(value) < kUnspecified ? std::abs(value) : 0; });
}

// The error of a sum of products, each of which has met up to three roundings.
double dot_error(const Exact& terms, double repeats) {
  return long_sum_error(span_of(terms), repeats) + 3 * kRoundoff * finite_abs(terms).sum();
}

// One member of each element, as a vector of its own.
auto member_of(const Values& values, double Bounded::* member) {
  return Eigen::Map<const Eigen::VectorXd, 0, Eigen::InnerStride<2>>(
      values.size() == 0 ? nullptr : &(values(0).*member), values.size());
}

// Each product adds `roundoff` of itself to the error of its weight.
Values sum_of_columns(const Eigen::Ref<const ExactMatrix>& terms, const Values& weights, double roundoff) {
  const Exact sum = terms.matrix() * member_of(weights, &Bounded::value);
  const auto errors = member_of(weights, &Bounded::error);
  if (!bounds_wanted || errors.sum() == kUnspecified)
    return sum.unaryExpr([](double value) { return Bounded(value, kUnspecified); });
  const ExactMatrix sizes = finite_abs(terms);
  const Exact magnitude = sizes.matrix() * finite_abs(member_of(weights, &Bounded::value).array()).matrix();
  Exact inherited = roundoff * magnitude;
  if (errors.sum() > 0) inherited.matrix().noalias() += sizes.matrix() * errors;
  return Values::NullaryExpr(sum.size(), [&](Eigen::Index i) {
    return Bounded(sum(i), inherited(i) + sum_error(sum(i), magnitude(i), terms.cols()));
  });
}

// A sum that overflows float32 is infinite from there on, which its true value does not follow.
Bounded partial_result(double value, double error) {
  return {value, std::isfinite(value) && std::abs(value) > kFloat32.max() ? kUnspecified : error};
}

Bounded reciprocal_of(Eigen::Index count) { return {1.0 / count, kRoundoff / count}; }

}  // namespace

ExactMatrix read(const Tensor& tensor, std::int64_t offset, std::int64_t rows, std::int64_t columns,
                 std::int64_t stride) {
  ExactMatrix runs(rows, columns);
  const std::int64_t bits = bit_width(tensor.dtype());
  const std::int64_t run = stride == rows ? runs.size() : rows;
  for (std::int64_t done = 0; done < runs.size(); done += run, offset += stride) {
    // The next row mostly reads what follows each run, which the CPU is slow to foresee.
    const auto next = tensor.bytes().subspan((offset + run) * bits / 8);
    for (std::int64_t byte = 0; byte < std::min({run * bits / 8, std::ssize(next), std::int64_t{512}});
         byte += 64)
      __builtin_prefetch(&next[byte]);
    read_values(tensor, offset, std::span(runs.data() + done, run));
  }
  return runs;
}

Bounded sum(const Values& terms) {
  const Exact values = member_of(terms, &Bounded::value);
  if (!bounds_wanted) return {values.sum(), 0};
  const double inherited = member_of(terms, &Bounded::error).sum() + 2 * kRoundoff * finite_abs(values).sum();
  return partial_result(values.sum(), inherited + long_sum_error(span_of(values), repeats(span_of(values))));
}

Bounded mean(const Values& x) { return sum(x) * reciprocal_of(x.size()); }

Bounded largest(const Values& x) {
  return std::accumulate(x.begin(), x.end(), Bounded(-kUnspecified),
                         [](Bounded a, Bounded b) { return max(a, b); });
}

Bounded mean_square(const Exact& x) {
  const double error = bounds_wanted ? dot_error(x.square(), repeats(span_of(x))) : 0;
  return partial_result(x.square().sum(), error) * reciprocal_of(x.size());
}

Values weighted_sum(const Eigen::Ref<const ExactMatrix>& terms, const Values& weights) {
  return sum_of_columns(terms, weights, kRoundoff);
}

Values weighted_sum(const Eigen::Ref<const ExactMatrix>& terms, const Values& weights, DType dtype) {
  Values sum = sum_of_columns(terms, weights, 0);
  // A sum that is exact in any order has no error. That shows only at a tie, where it tells a device that
  // rounds the other way from one whose sum fell just short.
  const FloatFormat& format = *float_format(dtype);
  for (Eigen::Index i = 0; bounds_wanted && i < sum.size(); ++i) {
    const bool tie = std::abs(sum(i).value - format.round(sum(i).value)) == format.ulp(sum(i).value) / 2;
    if (tie &&
        sums_exactly(span_of(Exact(terms.row(i).transpose() * member_of(weights, &Bounded::value).array()))))
      sum(i).error = 0;
  }
  return sum;
}

Values Projection::operator*(const Exact& vector) const {
  const Exact sums = (transposed_.matrix().transpose() * vector.matrix()).array() + 0;  // never -0
  if (!bounds_wanted) return sums.cast<Bounded>();
  std::call_once(measured_, [&] {
    magnitudes_ = finite_abs(transposed_).colwise().sum().transpose();
    repeats_ =
        Exact::NullaryExpr(sums.size(), [&](Eigen::Index k) { return repeats(span_of(transposed_.col(k))); });
  });
  const double vector_repeats = repeats(span_of(vector));
  const double most = finite_abs(vector).maxCoeff();
  return Values::NullaryExpr(sums.size(), [&](Eigen::Index k) {
    // Products repeat only as often as both of their factors do. The vector's elements may have been flushed.
    const double error = dot_error(vector * transposed_.col(k), std::min(vector_repeats, repeats_(k))) +
                         (most > 0 ? kUnderflow * magnitudes_(k) : 0);
    return Bounded(sums(k), most > kFloat32.max() ? kUnspecified : error);
  });
}

void Stream::put(std::int64_t offset, std::span<const Bounded> values) {
  if (offset != offset_ + std::ssize(values_) || std::ssize(values_) >= kTaskElements) flush();
  if (values_.empty()) offset_ = offset;
  const auto append = [&](std::vector<double>& to, auto member) {
    const auto members = std::views::transform(values, member);
    to.insert(to.end(), members.begin(), members.end());
  };
  append(values_, [](const Bounded& x) -> const double& { return x.value; });
  if (sink_->wants_bounds()) append(bounds_, [](const Bounded& x) -> const double& { return x.error; });
}

void Stream::put(std::int64_t offset, const ValueMatrix& columns, std::int64_t stride) {
  const std::int64_t run = stride == columns.rows() ? columns.size() : columns.rows();
  for (std::int64_t done = 0; done < columns.size(); done += run, offset += stride)
    put(offset, std::span(columns.data() + done, run));
}

void Stream::flush() {
  // The sink asks for the very bits where it is given no bounds, so open and exact elements go apart.
  for (std::size_t first = 0, end = 0; first < values_.size(); first = end) {
    const bool splits = output_.bit_exact && !bounds_.empty();
    end = splits ? first + 1 : values_.size();
    while (end < values_.size() && bounds_[end] == bounds_[first]) ++end;
    const bool bounded = splits ? bounds_[first] > 0 : !bounds_.empty();
    sink_->put(output_.position, offset_ + first, std::span(values_).subspan(first, end - first),
               bounded ? std::span(bounds_).subspan(first, end - first) : std::span<double>());
  }
  values_.clear();
  bounds_.clear();
}

struct Row::Shared {
  Sink& sink;
  const Shape& rows;
  std::int64_t count;
  std::mutex mutex;
  std::map<std::size_t, Shape> extents;  // of the outputs declared so far

  const Shape& declare(const Output& output, std::span<const std::int64_t> tail) {
    const std::scoped_lock lock(mutex);
    const auto [entry, is_new] = extents.try_emplace(output.position, tail.begin(), tail.end());
    Shape shape = rows;
    shape.insert(shape.end(), tail.begin(), tail.end());
    if (is_new) sink.declare(output.position, output.dtype, std::move(shape), output.rounding);
    return entry->second;
  }
};

ExactMatrix Row::exact(std::span<const Tensor> list) const {
  const std::int64_t width = element_count(std::span(list[0].shape()).subspan(shared_->rows.size()));
  if (shared_->count == 0) return ExactMatrix::Zero(width, std::ssize(list));
  ExactMatrix columns(width, list.size());
  for (std::size_t i = 0; i < list.size(); ++i)
    read_values(list[i], index_ * width, std::span(columns.data() + i * width, width));
  return columns;
}

void Row::put(const Output& output, std::span<const Bounded> values, std::span<const std::int64_t> extents) {
  auto entry =
      std::ranges::find(streams_, output.position, [](auto& s) { return s.first.output().position; });
  if (entry == streams_.end())
    entry = streams_.emplace(entry, Stream(shared_->sink, output), shared_->declare(output, extents));
  if (!std::ranges::equal(entry->second, extents) || std::ssize(values) != element_count(extents))
    throw std::logic_error("the rows of one output differ in their extents");
  if (shared_->count > 0) entry->first.put(index_ * std::ssize(values), values);
}

void for_each_row(Sink& sink, const Shape& rows, std::int64_t work,
                  const std::function<void(Row&)>& formula) {
  Row::Shared shared{sink, rows, element_count(rows)};
  const std::int64_t grain = 8 * kTaskElements / std::max<std::int64_t>(work, 8);
  parallel_for(std::max<std::int64_t>(shared.count, 1), grain, [&](std::int64_t begin, std::int64_t end) {
    const std::shared_ptr<bool> restore(&bounds_wanted, [](bool* wanted) { *wanted = true; });
    bounds_wanted = sink.wants_bounds();
    Row row(shared);
    for (row.index_ = begin; row.index_ < end; ++row.index_) formula(row);
    for (auto& [stream, extents] : row.streams_) stream.flush();
  });
}

}  // namespace npuref::reference
