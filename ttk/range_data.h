#pragma once

#include "npuref/core/tensor.h"
#include "npuref/ttk/csv.h"

namespace npuref::ttk {

// Data of the placeholder's type, drawn as TTK draws it, though from another random stream.
Tensor draw_tensor(const Tensor& placeholder, const io::TtkRange& range, std::uint64_t seed);

}  // namespace npuref::ttk
