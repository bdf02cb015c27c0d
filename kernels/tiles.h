#pragma once

#include <cstdint>
#include <functional>

namespace npuref::kernels {

struct Range {
  std::int64_t begin;
  std::int64_t end;

  std::int64_t size() const { return end - begin; }
};

// Memory traffic that is worth handing to another thread.
inline constexpr std::int64_t kTaskBytes = 128 << 10;

// Covers a grid with tiles, in parallel, given the traffic of one cell. A tile is some whole rows or, where
// rows are long, part of one that starts at a multiple of 128 columns.
void for_each_tile(std::int64_t rows, std::int64_t columns, std::int64_t cell_bytes,
                   const std::function<void(Range rows, Range columns)>& body);

}  // namespace npuref::kernels
