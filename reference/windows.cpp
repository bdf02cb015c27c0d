#include "npuref/reference/windows.h"

#include <algorithm>

namespace npuref::reference {

Windows enumerate_windows(const Call& call) {
  const std::int64_t block = call.integer("compressBlockSize");
  const std::int64_t stride = call.integer("compressStride");
  const bool cumulative = call.integer("actSeqLenType") == 0;
  Windows windows;
  std::int64_t begin = 0;
  for (const std::int64_t value : call.input("actSeqLenOptional").as<std::int64_t>()) {
    const std::int64_t end = cumulative ? value : begin + value;
    if (call.input("input").bytes().empty()) {
      // Rows without elements can be too many to walk.
      windows.count += ceil_div(std::max<std::int64_t>(end - begin - (block - 1), 0), stride);
    } else {
      for (std::int64_t first = begin; block <= end - first; first += std::min(stride, end - first)) {
        windows.first_rows.push_back(first);
        ++windows.count;
      }
    }
    begin = end;
  }
  return windows;
}

}  // namespace npuref::reference
