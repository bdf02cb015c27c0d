#include "npuref/properties/shapes/golden_conventions.h"

#include <algorithm>
#include <set>

#include "npuref/properties/shapes/cann_names.h"

namespace npuref::shape_check {
namespace {

// The products of the leading dims. Merging neighbours removes some, and dims of 1 add none.
std::set<std::int64_t> boundaries(const Shape& shape) {
  std::set<std::int64_t> products = {1};
  for (std::int64_t product = 1; const std::int64_t dim : shape) products.insert(product *= dim);
  return products;
}

bool is_packed(std::int64_t count, std::int32_t dtype, const golden::Array& realized) {
  const std::int64_t bits = dtype_bits(dtype);
  const std::int64_t realized_bits = dtype_bits(find_cann_dtype(realized.dtype).value_or(dtype));
  const std::int64_t word = std::max(bits, realized_bits);
  return bits != realized_bits && std::min(bits, realized_bits) > 0 && std::min(bits, realized_bits) < 8 &&
         count < (std::int64_t{1} << 40) &&
         ceil_div(count * bits, word) == ceil_div(element_count(realized.shape) * realized_bits, word);
}

}  // namespace

Likeness likeness(const Shape& inferred, std::int32_t dtype, const golden::Array& realized) {
  if (compatible(inferred, realized.shape)) return Likeness::Same;
  if (!is_concrete(inferred)) return Likeness::Different;
  const std::int64_t count = checked_product(inferred).value_or(std::int64_t{1} << 62);
  if (is_packed(count, dtype, realized)) return Likeness::Same;
  if (count != element_count(realized.shape)) return Likeness::Different;
  if (count == 1) return Likeness::Same;
  if (count == 0) return Likeness::Flattened;
  const std::set<std::int64_t> ours = boundaries(inferred);
  const std::set<std::int64_t> theirs = boundaries(realized.shape);
  if (ours == theirs) return realized.shape.size() == 1 ? Likeness::Flattened : Likeness::OnesApart;
  const bool merged = std::ranges::includes(ours, theirs) || inferred.size() != realized.shape.size();
  return merged ? Likeness::Flattened : Likeness::Different;
}

bool is_widened(std::int32_t inferred, std::int32_t realized) {
  const auto is_float = [](std::int32_t dtype) {
    return dtype_name(dtype).find("float") != std::string::npos;
  };
  return is_float(inferred) == is_float(realized) && dtype_bits(realized) > dtype_bits(inferred) &&
         (is_float(realized) || dtype_bits(realized) == 64 || dtype_bits(inferred) < 8);
}

bool fits_into(const Shape& shape, const Shape& target) {
  return checked_product(shape) == 1 ||
         (shape.size() <= target.size() &&
          std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                     [](std::int64_t dim, std::int64_t wanted) { return dim == 1 || dim == wanted; }));
}

}  // namespace npuref::shape_check
