#pragma once

#include <vector>

#include "npuref/core/call.h"
#include "npuref/kernels/tiles.h"

namespace npuref::kernels {

struct Sequence {
  std::int64_t first_token;
  Range windows;
};

// Of a call of NsaCompress or its gradient, in order. Shorter ones are left out.
inline std::vector<Sequence> sequences_with_windows(const Call& call) {
  const std::int64_t block = call.integer("compressBlockSize");
  const std::int64_t stride = call.integer("compressStride");
  const bool cumulative = call.integer("actSeqLenType") == 0;
  std::vector<Sequence> sequences;
  std::int64_t token = 0;
  std::int64_t window = 0;
  for (const std::int64_t value : call.input("actSeqLenOptional").as<std::int64_t>()) {
    const std::int64_t length = cumulative ? value - token : value;
    if (length >= block) {
      const std::int64_t count = (length - block) / stride + 1;
      sequences.push_back({token, {window, window + count}});
      window += count;
    }
    token += length;
  }
  return sequences;
}

}  // namespace npuref::kernels
