#include "npuref/kernels/tiles.h"

#include <hwy/cache_control.h>

#include <algorithm>

#include "npuref/core/parallel.h"
#include "npuref/core/shape.h"

namespace npuref::kernels {
namespace {

// A tile and the next fit a core's own cache. Long runs read faster from memory, but data that is in cache
// already is better shared out in small tiles.
constexpr std::int64_t kCachedBytes = 8 << 20;
constexpr std::int64_t kCachedTileBytes = 128 << 10;
constexpr std::int64_t kStreamedTileBytes = 256 << 10;
constexpr std::int64_t kLargestTileBytes = 1 << 20;
// Less traffic than this takes about 10 microseconds, and is quicker left to one thread.
constexpr std::int64_t kLeastSharedBytes = 768 << 10;
constexpr std::int64_t kColumnStep = 128;

}  // namespace

void for_each_tile(const Grid& grid, const std::function<void(const Tile&, const Tile&)>& body) {
  const std::int64_t row_bytes = std::max<std::int64_t>(grid.columns, 1) * grid.cell_bytes;
  const bool reads_ahead = grid.rows > kCachedBytes / row_bytes;
  const std::int64_t tile_bytes = reads_ahead ? kStreamedTileBytes : kCachedTileBytes;
  std::int64_t height = std::max<std::int64_t>(tile_bytes / row_bytes, 1);
  if (row_bytes <= kLargestTileBytes / grid.row_step)
    height = ceil_div(height, grid.row_step) * grid.row_step;
  std::int64_t width = grid.columns;
  // Parts of rows are read in short runs, which memory serves slowly.
  const bool keeps_rows = reads_ahead && row_bytes <= kLargestTileBytes && grid.rows >= 8 * num_threads();
  if (!keeps_rows && height == 1 && row_bytes >= tile_bytes * 3 / 2 && width > kColumnStep) {
    width = ceil_div(ceil_div(width, ceil_div(row_bytes, tile_bytes)), kColumnStep) * kColumnStep;
  }

  const std::int64_t across = width == grid.columns ? 1 : ceil_div(grid.columns, width);
  const std::int64_t count = ceil_div(grid.rows, height) * across;
  const auto tile = [&](std::int64_t index) {
    const std::int64_t row = index / across * height;
    const std::int64_t column = index % across * width;
    return Tile{{row, std::min(row + height, grid.rows)}, {column, std::min(column + width, grid.columns)}};
  };
  const bool is_shared = grid.rows > kLeastSharedBytes / row_bytes;
  parallel_for(count, is_shared ? 1 : count, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      body(tile(index), reads_ahead && index + 1 < count ? tile(index + 1) : Tile{});
    }
    hwy::FlushStream();
  });
}

}  // namespace npuref::kernels
