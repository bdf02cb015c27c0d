#include "npuref/infer/checker.h"

#include <algorithm>

namespace npuref {

std::string describe_range(std::int64_t low, std::int64_t high) {
  if (high == std::numeric_limits<std::int64_t>::max())
    return low == 1 ? "positive" : fmt::format("at least {}", low);
  if (low == high) return fmt::to_string(low);
  return low + 1 == high ? fmt::format("{} or {}", low, high) : fmt::format("from {} to {}", low, high);
}

void Checker::in_range(std::string_view rule, std::string_view name, std::int64_t value, std::int64_t low,
                       std::int64_t high) const {
  if (value < low || value > high)
    fail(rule, "{} is {}; it must be {}", name, value, describe_range(low, high));
}

void Checker::same_dtype(std::string_view rule, std::string_view name, const Tensor& tensor,
                         std::string_view model_name, const Tensor& model) const {
  if (tensor.dtype() != model.dtype())
    fail(rule, "{} is {}; it must be {}, as {} is", name, to_string(tensor.dtype()), to_string(model.dtype()),
         model_name);
}

Shape Checker::shape(std::string_view rule, std::string_view name, const Tensor& tensor,
                     std::string_view symbols, Shape expected) const {
  const Shape& given = tensor.shape();
  if (is_unknown_rank(given)) return expected;
  if (!compatible(given, expected)) {
    const std::string numbers = to_string(expected);
    const bool informative = numbers != symbols && std::any_of(expected.begin(), expected.end(), is_known);
    fail(rule, "{} has shape {}; it must be {}{}", name, given, symbols,
         informative ? ", here " + numbers : "");
  }
  for (std::size_t axis = 0; axis < given.size(); ++axis)
    expected[axis] = std::max(expected[axis], given[axis]);
  return expected;
}

void LimitList::add(const std::string& sentence) {
  broken_.push_back(fmt::format("{}: {}", to_string(soc_), sentence));
}

void LimitList::require(bool holds, std::string_view name, std::int64_t value, std::string_view needed) {
  if (!holds && is_known(value)) add(fmt::format("{} is {}; it must be {}", name, value, needed));
}

void LimitList::in_range(std::string_view name, std::int64_t value, std::int64_t low, std::int64_t high) {
  if (value < low || value > high) require(false, name, value, describe_range(low, high));
}

void LimitList::multiple_of(std::string_view name, std::int64_t value, std::int64_t factor) {
  if (value % factor != 0) require(false, name, value, fmt::format("a multiple of {}", factor));
}

std::int64_t dim(const Tensor& tensor, std::int64_t axis) {
  const Shape& shape = tensor.shape();
  return is_unknown_rank(shape) ? kUnknownDim : shape[axis < 0 ? axis + std::ssize(shape) : axis];
}

}  // namespace npuref
