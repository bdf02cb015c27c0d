#pragma once

#include "npuref/core/shape.h"

namespace npuref {

// What a graph compiler does not know of a tensor.
struct Veil {
  std::uint32_t dims = 0;  // bit i: dim i
  bool rank = false;
  bool values = false;

  bool hides_dim(std::size_t i) const { return (dims >> i & 1) != 0; }
  bool operator==(const Veil&) const = default;

  // The shape as it is seen, with -1 or [-2].
  Shape over(Shape shape) const {
    for (std::size_t i = 0; i < shape.size(); ++i) shape[i] = hides_dim(i) ? kUnknownDim : shape[i];
    return rank ? unknown_rank() : shape;
  }
};

}  // namespace npuref
