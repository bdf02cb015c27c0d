#pragma once

#include <functional>

#include "npuref/cases/laws/law.h"

// Running a call, and comparing one run with another.
namespace npuref::cases {

// The kernels' outputs, every byte of which was `poison` before they ran.
NamedTensors run_kernels(const Call& call, std::uint8_t poison = 0xFF);

// One back end, which a law runs all its calls on.
class Runner {
 public:
  Runner(const Trial& trial, Choices& choices)
      : use_reference_(choices.one_in(2) || !trial.call.op().kernel) {}

  NamedTensors operator()(const Call& call) const;

  // Throws a Failure that names this back end.
  [[noreturn]] void fail(const std::string& message) const;

  // Requires each element i of `a`, unless it is `exempt`, to have the value of element i + b_offset of `b`.
  // Any NaN equals any other.
  void expect_same(std::string_view what, const NamedTensor& a, const Tensor& b, std::int64_t b_offset = 0,
                   const std::function<bool(std::int64_t)>& exempt = {}) const;
  // The same for every output in `a`, with the same types.
  void expect_same(std::string_view what, const NamedTensors& a, const NamedTensors& b) const;

 private:
  bool use_reference_;
};

// A copy of a float tensor with `count` elements, from `offset` on, set to NaN.
Tensor poisoned(const Tensor& tensor, std::int64_t offset, std::int64_t count);

// The sum of the products of two tensors' elements, in float64.
double inner_product(const Tensor& a, const Tensor& b);

// `count` entries of the tensor's first axis, from `first` on.
Tensor slice_rows(const Tensor& tensor, std::int64_t first, std::int64_t count);

}  // namespace npuref::cases
