#pragma once

#include "npuref/core/tensor.h"
#include "npuref/io/mapped_file.h"

namespace npuref::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Reads NumPy's format, versions 1 to 3, in either element order and byte order. Of the types that ml_dtypes
// writes, V2 is bfloat16 and f1 is e5m2; V1 could be any narrower float and comes back as uint8 codes.
Tensor parse_npy(const Bytes& bytes);

}  // namespace npuref::io
