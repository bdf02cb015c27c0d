#pragma once

#include <Eigen/Core>
#include <span>

#include "npuref/core/convert.h"

// Tensors as Eigen arrays. Eigen is column-major, so a tensor's row is an array's column.
namespace npuref::reference {

// How many elements one task takes on, if it can choose: enough to be worth a thread, few enough to stay in
// cache.
inline constexpr std::int64_t kTaskElements = 8192;

template <class Array>
std::span<const typename Array::Scalar> span_of(const Array& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// Fills `array` with the tensor's elements from `offset` on.
template <class Array>
void load(const Tensor& tensor, std::int64_t offset, Array& array) {
  read_values(tensor, offset, std::span(array.data(), static_cast<std::size_t>(array.size())));
}

inline Eigen::ArrayXXd load(const Tensor& tensor, std::int64_t offset, Eigen::Index rows,
                            Eigen::Index columns) {
  Eigen::ArrayXXd array(rows, columns);
  load(tensor, offset, array);
  return array;
}

// Adds the tensor's elements from `offset` on to `sum`, each `run` of them times the next weight. That is
// load() and an Eigen product in one pass, at twice the speed.
template <class Weights, class Array>
void add_weighted(const Tensor& tensor, std::int64_t offset, const Weights& weights, std::int64_t run,
                  Array& sum) {
  add_scaled_values(tensor, offset, span_of(weights), run,
                    std::span(sum.data(), static_cast<std::size_t>(sum.size())));
}

// |x|, with infinities and NaN as 0: what the finite terms of a sum can add up to.
template <class Array>
auto finite_abs(const Array& x) {
  return (x.abs() < std::numeric_limits<double>::infinity()).select(x.abs(), 0.0);
}

}  // namespace npuref::reference
