#include "npuref/reference/formula.h"

#include <map>
#include <numeric>
#include <ranges>
#include <stdexcept>

#include "npuref/core/convert.h"
#include "npuref/core/parallel.h"
#include "npuref/core/vectorise.h"

namespace npuref::reference {
namespace {

// Bounds cost several times as much as the large sums themselves, so those skip them where no one asks.
thread_local bool bounds_wanted = true;

template <class Vector>
std::span<const double> span_of(const Vector& vector) {
  return {vector.data(), static_cast<std::size_t>(vector.size())};
}

template <class Derived>
auto finite_abs(const Eigen::ArrayBase<Derived>& x) {
  return x.unaryExpr([](double value) { return finite_size(value); });
}

// A sum of products, each of which has met up to three roundings.
Bounded rounded_dot(std::span<const double> a, std::span<const double> b, double repeats) {
  const LongSum sum = long_dot(a, b, repeats);
  return {sum.value, sum.error + 3 * kRoundoff * sum.magnitude};
}

// One member of each element, as a vector of its own.
auto member_of(const Values& values, double Bounded::* member) {
  return Eigen::Map<const Eigen::VectorXd, 0, Eigen::InnerStride<2>>(
      values.size() == 0 ? nullptr : &(values(0).*member), values.size());
}

struct Columns {
  const double* first;
  std::int64_t rows;
  std::int64_t stride;
};

// Gives `sums` their errors, in one pass over the terms.
NPUREF_FOR_EACH_CPU void bound_weighted_sums(Columns terms, const Bounded* weights, std::int64_t count,
                                             double roundoff, const double* sums, Bounded* bounded) {
  constexpr std::int64_t kRun = 512;
  std::array<double, kRun> magnitudes;
  std::array<double, kRun> inherited;
  for (std::int64_t first = 0; first < terms.rows; first += kRun) {
    const std::int64_t size = std::min(kRun, terms.rows - first);
    std::fill_n(magnitudes.begin(), size, 0);
    std::fill_n(inherited.begin(), size, 0);
    // Two terms at a time, which halves the stores. A lone last one is paired with itself at weight 0.
    for (std::int64_t k = 0; k < count; k += 2) {
      const bool is_pair = k + 1 < count;
      const double* const a = terms.first + k * terms.stride + first;
      const double* const b = is_pair ? a + terms.stride : a;
      const Bounded u(finite_size(weights[k].value), weights[k].error);
      const Bounded v(is_pair ? finite_size(weights[k + 1].value) : 0, is_pair ? weights[k + 1].error : 0);
#pragma omp simd
      for (std::int64_t i = 0; i < size; ++i) {
        magnitudes[i] += finite_size(a[i]) * u.value + finite_size(b[i]) * v.value;
        inherited[i] += finite_size(a[i]) * u.error + finite_size(b[i]) * v.error;
      }
    }
#pragma omp simd
    for (std::int64_t i = 0; i < size; ++i) {
      bounded[first + i].value = sums[first + i];
      bounded[first + i].error =
          roundoff * magnitudes[i] + inherited[i] + sum_error(sums[first + i], magnitudes[i], count);
    }
  }
}

// Each product adds `roundoff` of itself to the error of its weight.
Values sum_of_columns(const Eigen::Ref<const ExactMatrix>& terms, const Values& weights, double roundoff) {
  const Exact sum = terms.matrix() * member_of(weights, &Bounded::value);
  const auto errors = member_of(weights, &Bounded::error);
  if (!bounds_wanted || errors.sum() == kUnspecified)
    return sum.unaryExpr([](double value) { return Bounded(value, kUnspecified); });
  Values bounded(sum.size());
  bound_weighted_sums({terms.data(), terms.rows(), terms.outerStride()}, weights.data(), weights.size(),
                      roundoff, sum.data(), bounded.data());
  return bounded;
}

NPUREF_FOR_EACH_CPU double largest_finite(std::span<const double> values) {
  const double* const data = values.data();
  double most = 0;
#pragma omp simd reduction(max : most)
  for (std::size_t i = 0; i < values.size(); ++i) most = std::max(most, finite_size(data[i]));
  return most;
}

// A sum that overflows float32 is infinite from there on, which its true value does not follow.
Bounded partial_result(double value, double error) {
  return {value, std::isfinite(value) && std::abs(value) > kFloat32.max() ? kUnspecified : error};
}

// Every row makes and frees large temporaries. glibc gives such memory back to the system, and then takes
// page faults on it again, unless it has once seen a larger block freed.
void keep_freed_memory() {
  static std::once_flag once;
  std::call_once(once, [] {
    void* volatile block = ::operator new(31 << 20);
    ::operator delete(block);
  });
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
  const Bounded squares =
      bounds_wanted ? rounded_dot(span_of(x), span_of(x), repeats(span_of(x))) : Bounded(x.square().sum(), 0);
  return partial_result(squares.value, squares.error) * reciprocal_of(x.size());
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
  // Adding 0 leaves no -0.
  if (!bounds_wanted)
    return ((transposed_.matrix().transpose() * vector.matrix()).array() + 0).cast<Bounded>();
  std::call_once(measured_, [&] {
    magnitudes_ = finite_abs(transposed_).colwise().sum().transpose();
    repeats_ = Exact::NullaryExpr(transposed_.cols(),
                                  [&](Eigen::Index k) { return repeats(span_of(transposed_.col(k))); });
  });
  const double vector_repeats = repeats(span_of(vector));
  const double most = largest_finite(span_of(vector));
  return Values::NullaryExpr(transposed_.cols(), [&](Eigen::Index k) {
    // Products repeat only as often as both of their factors do. The vector's elements may have been flushed.
    const Bounded sum =
        rounded_dot(span_of(vector), span_of(transposed_.col(k)), std::min(vector_repeats, repeats_(k)));
    const double flushed = most > 0 ? kUnderflow * magnitudes_(k) : 0;
    return Bounded(sum.value, most > kFloat32.max() ? kUnspecified : sum.error + flushed);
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

  // Those after the first that hold the elements. Nothing if one is of another output, which may need them
  // all.
  std::optional<std::vector<std::int64_t>> later_rows_of(const Elements& elements) const {
    std::set<std::int64_t> found;
    for (const auto& [output, indices] : elements) {
      if (!extents.contains(output)) return std::nullopt;
      const std::int64_t size = std::max<std::int64_t>(element_count(extents.at(output)), 1);
      for (const std::int64_t index : indices) found.insert(index / size);
    }
    return std::vector(found.lower_bound(1), found.lower_bound(count));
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

Stream& Row::declare(const Output& output, std::span<const std::int64_t> extents) {
  auto entry =
      std::ranges::find(streams_, output.position, [](auto& s) { return s.first.output().position; });
  if (entry == streams_.end())
    entry = streams_.emplace(entry, Stream(shared_->sink, output), shared_->declare(output, extents));
  if (!std::ranges::equal(entry->second, extents))
    throw std::logic_error("the rows of one output differ in their extents");
  return entry->first;
}

void Row::put(const Output& output, std::span<const Bounded> values, std::span<const std::int64_t> extents) {
  if (std::ssize(values) != element_count(extents))
    throw std::logic_error("a row's values do not fill its extents");
  Stream& stream = declare(output, extents);
  if (shared_->count > 0) stream.put(index_ * std::ssize(values), values);
}

void for_each_row(Sink& sink, const Shape& rows, std::int64_t work,
                  const std::function<void(Row&)>& formula) {
  keep_freed_memory();
  Row::Shared shared{sink, rows, element_count(rows)};
  const std::int64_t grain = 8 * kTaskElements / std::max<std::int64_t>(work, 8);
  const auto run = [&](std::int64_t count, const std::function<std::int64_t(std::int64_t)>& index_of) {
    parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
      const std::shared_ptr<bool> restore(&bounds_wanted, [](bool* wanted) { *wanted = true; });
      bounds_wanted = sink.wants_bounds();
      Row row(shared);
      for (std::int64_t i = begin; i < end; ++i) {
        row.index_ = index_of(i);
        formula(row);
      }
      for (auto& [stream, extents] : row.streams_) stream.flush();
    });
  };
  if (sink.wanted() == nullptr || shared.count <= 1)
    return run(std::max<std::int64_t>(shared.count, 1), std::identity());

  run(1, std::identity());  // which tells what the formula puts
  const std::optional<std::vector<std::int64_t>> wanted = shared.later_rows_of(*sink.wanted());
  if (!wanted) return run(shared.count - 1, [](std::int64_t i) { return i + 1; });
  run(std::ssize(*wanted), [&](std::int64_t i) { return (*wanted)[i]; });
  throw Sink::Satisfied();
}

}  // namespace npuref::reference
