#include "npuref/cases/laws/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "npuref/core/convert.h"
#include "npuref/reference/reference.h"

namespace npuref::cases {

NamedTensors run_kernels(const Call& call, std::uint8_t poison) {
  const OutputTypes types = validate_for_run(call);
  std::vector<Tensor> outputs(types.size());
  NamedTensors produced;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (!types[i].produced) continue;
    outputs[i] = Tensor::allocate(types[i].dtype, types[i].shape);
    std::ranges::fill(outputs[i].as_mutable<std::uint8_t>(), poison);
    produced.push_back({std::string(call.signature().outputs[i].name), outputs[i]});
  }
  call.op().kernel(call, outputs);
  return produced;
}

NamedTensors Runner::operator()(const Call& call) const {
  return use_reference_ ? reference::realize(call) : run_kernels(call);
}

void Runner::fail(const std::string& message) const {
  throw verify::Failure(fmt::format("{} ({})", message, use_reference_ ? "reference" : "kernels"));
}

void Runner::expect_same(std::string_view what, const NamedTensor& a, const Tensor& b, std::int64_t b_offset,
                         const std::function<bool(std::int64_t)>& exempt) const {
  if (identical(a.tensor, b)) return;
  const std::vector<double> left = to_doubles(a.tensor);
  if (b_offset + std::ssize(left) > b.size()) fail(fmt::format("{} changes the size of {}", what, a.name));
  std::vector<double> right(left.size());
  read_values(b, b_offset, right);
  for (std::int64_t i = 0; i < std::ssize(left); ++i) {
    if (left[i] == right[i] || (std::isnan(left[i]) && std::isnan(right[i])) || (exempt && exempt(i)))
      continue;
    fail(fmt::format("{} changes {}{}: {} against {}", what, a.name,
                     npuref::to_string(coordinates(a.tensor.shape(), i)), left[i], right[i]));
  }
}

void Runner::expect_same(std::string_view what, const NamedTensors& a, const NamedTensors& b) const {
  for (const NamedTensor& output : a) {
    const Tensor* other = find_tensor(b, output.name);
    if (other == nullptr || other->dtype() != output.tensor.dtype() ||
        other->shape() != output.tensor.shape()) {
      fail(fmt::format("{} changes the type of {}", what, output.name));
    }
    expect_same(what, output, *other);
  }
}

Tensor poisoned(const Tensor& tensor, std::int64_t offset, std::int64_t count) {
  Tensor copy = tensor.clone();
  write_values(copy, offset, std::vector<double>(count, NAN));
  return copy;
}

double inner_product(const Tensor& a, const Tensor& b) {
  const std::vector<double> values = to_doubles(a);
  return std::inner_product(values.begin(), values.end(), to_doubles(b).begin(), 0.0);
}

Tensor slice_rows(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  Shape shape = tensor.shape();
  shape[0] = first;
  const std::byte* data = tensor.bytes().data() + byte_size(tensor.dtype(), shape);
  shape[0] = count;
  return Tensor::view(tensor.dtype(), shape, data, tensor.owner());
}

}  // namespace npuref::cases
