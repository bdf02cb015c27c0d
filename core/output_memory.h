#pragma once

#include <span>
#include <string_view>

#include "npuref/core/shape.h"

namespace npuref {

// A caller's memory for one output. Strides count bytes, and may be negative.
struct OutputMemory {
  std::string_view name;
  const void* data;
  std::int64_t element_bytes;
  Shape shape;
  Shape strides;
};

// Throws Error if a byte would be written twice, within one output or by two. Outputs may interleave.
void check_disjoint(std::string_view op, std::span<const OutputMemory> outputs);

}  // namespace npuref
