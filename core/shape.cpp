#include "npuref/core/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "npuref/core/error.h"

namespace npuref {

bool is_concrete(const Shape& shape) { return std::all_of(shape.begin(), shape.end(), is_known); }

bool is_well_formed(const Shape& shape) {
  return is_unknown_rank(shape) ||
         std::all_of(shape.begin(), shape.end(), [](std::int64_t dim) { return dim >= kUnknownDim; });
}

bool compatible(const Shape& a, const Shape& b) {
  return is_unknown_rank(a) || is_unknown_rank(b) ||
         std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](std::int64_t x, std::int64_t y) { return compatible(x, y); });
}

std::optional<std::int64_t> checked_product(std::span<const std::int64_t> dims) {
  if (std::find(dims.begin(), dims.end(), 0) != dims.end()) return 0;
  std::int64_t product = 1;
  for (const std::int64_t dim : dims) {
    if (__builtin_mul_overflow(product, dim, &product)) return std::nullopt;
  }
  return product;
}

std::int64_t element_count(std::span<const std::int64_t> dims) {
  if (!std::all_of(dims.begin(), dims.end(), is_known)) {
    throw Error(fmt::format("shape [{}] has an unknown or negative dim", fmt::join(dims, ", ")));
  }
  if (const auto count = checked_product(dims)) return *count;
  throw Error(fmt::format("shape [{}] has more than 2^63 - 1 elements", fmt::join(dims, ", ")));
}

Shape coordinates(const Shape& shape, std::int64_t index) {
  Shape result(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    result[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return result;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace npuref
