#include "npuref/kernels/tiles.h"

#include <algorithm>

#include "npuref/core/parallel.h"
#include "npuref/core/shape.h"

namespace npuref::kernels {

void for_each_tile(std::int64_t rows, std::int64_t columns, std::int64_t cell_bytes,
                   const std::function<void(Range, Range)>& body) {
  constexpr std::int64_t kColumnStep = 128;
  if (rows == 0) return;
  const std::int64_t row_bytes = std::max<std::int64_t>(columns, 1) * cell_bytes;
  if (row_bytes < 2 * kTaskBytes || columns <= kColumnStep) {
    parallel_for(rows, ceil_div(kTaskBytes, row_bytes),
                 [&](std::int64_t begin, std::int64_t end) { body({begin, end}, {0, columns}); });
    return;
  }
  const std::int64_t width = ceil_div(columns, row_bytes / kTaskBytes * kColumnStep) * kColumnStep;
  const std::int64_t parts = ceil_div(columns, width);
  parallel_for(rows * parts, 1, [&](std::int64_t tile, std::int64_t /*end*/) {
    const std::int64_t row = tile / parts;
    const std::int64_t column = tile % parts * width;
    body({row, row + 1}, {column, std::min(column + width, columns)});
  });
}

}  // namespace npuref::kernels
