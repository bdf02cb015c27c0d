#pragma once

#include <cstdint>
#include <functional>

namespace npuref::kernels {

struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
};

struct Tile {
  Range rows;
  Range columns;

  std::int64_t cells() const { return rows.size() * columns.size(); }
};

struct Grid {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t cell_bytes;    // the memory traffic of one cell
  std::int64_t row_step = 1;  // tiles of whole rows have a multiple of this many, where that fits the cache
};

// Covers the grid with tiles, in parallel. A tile is some whole rows or, where rows are long, part of one
// that starts at a multiple of 128 columns. `next` is the tile to read ahead; it has no cells at the grid's
// end, or if the grid is small enough to be in cache already. `body` may store past the cache.
void for_each_tile(const Grid& grid, const std::function<void(const Tile& tile, const Tile& next)>& body);

// Whether a call reads and writes so much that its output cannot stay in cache. Stores had then better bypass
// the cache, which saves reading the output first.
constexpr bool exceeds_cache(std::int64_t traffic) { return traffic >= 48 << 20; }

}  // namespace npuref::kernels
