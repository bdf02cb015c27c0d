#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace npuref {

// Row-major extents. As in CANN, -1 is an unknown dim and the whole shape {-2} an unknown rank.
using Shape = std::vector<std::int64_t>;

inline constexpr std::int64_t kUnknownDim = -1;
inline constexpr std::int64_t kUnknownRankDim = -2;
inline constexpr std::size_t kMaxRank = 25;

inline Shape unknown_rank() { return {kUnknownRankDim}; }
inline bool is_unknown_rank(const Shape& shape) { return shape.size() == 1 && shape[0] == kUnknownRankDim; }
inline bool is_known(std::int64_t dim) { return dim >= 0; }

// Whether every dim is known.
bool is_concrete(const Shape& shape);

// Whether the shape is {-2} or has no dim below -1.
bool is_well_formed(const Shape& shape);

// Whether two dims, or two shapes, could turn out equal once their unknowns are known.
inline bool compatible(std::int64_t a, std::int64_t b) {
  return a == b || a == kUnknownDim || b == kUnknownDim;
}
bool compatible(const Shape& a, const Shape& b);

// The product of known dims, or nothing if it overflows. A zero dim wins over overflow.
std::optional<std::int64_t> checked_product(std::span<const std::int64_t> dims);

// The product of known dims; throws Error on overflow or an unknown dim.
std::int64_t element_count(std::span<const std::int64_t> dims);

// For a >= 0 and b > 0; never overflows.
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

// The coordinates of a flat row-major index.
Shape coordinates(const Shape& shape, std::int64_t index);

// "[8, -1, 7168]"
std::string to_string(const Shape& shape);

}  // namespace npuref
