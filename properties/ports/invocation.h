#pragma once

#include <functional>
#include <vector>

#include "npuref/core/call.h"

// What a port is handed when it takes more than dense inputs.
namespace npuref::properties {

// A tensor as frameworks hold one: element (i, j) is storage[offset + i * strides[0] + j * strides[1]].
// What else the storage holds is poison, which the port must neither use nor change. To run on a device,
// copy the whole storage there, and back afterwards.
struct View {
  Tensor storage;  // of rank 1, and of the operand's dtype; it has no data if the operand is absent
  Shape shape;
  Shape strides;  // in elements, and never negative
  std::int64_t offset = 0;

  // Row-major with no gaps, which a view of a 4-bit type always is.
  bool is_dense() const;
  // The same memory if that is dense, else a dense copy.
  Tensor dense() const;
};

struct Invocation {
  // The attributes and the chip. Each input is its view's memory, or a placeholder if that is not dense.
  Call call;
  std::vector<std::vector<View>> inputs;  // as call.list(position)
  // Empty, or one for each output of the signature: dense memory that the port must fill. It is then what
  // is judged, whatever the port returns. It may share its storage with an input.
  std::vector<View> out;
};

// A port, and the ways in which it may be called.
struct Callee {
  std::function<NamedTensors(Invocation&)> run;  // returns and throws what a Port does
  bool takes_strides = false;                    // some inputs will not be dense; it may refuse by throwing
  bool takes_out = false;                        // some invocations will have `out`
  // Optional: ends the port's process, so that the next call starts a clean one. Throws verify::Failure if
  // that process ends badly.
  std::function<void()> stop;
  bool in_process = true;  // if false, it only reads Invocation::call, whose memory is then no copy
};

}  // namespace npuref::properties
