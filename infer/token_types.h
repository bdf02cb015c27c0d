#pragma once

#include <array>

#include "npuref/core/dtype.h"

namespace npuref {

// The element types that AttentionWorkerCombine's token_dtype selects.
inline constexpr std::array kTokenTypes = {DType::Float16, DType::BFloat16, DType::Float8E5M2,
                                           DType::Float8E4M3, DType::Float4E2M1};

// The dtype of token_data, which holds FP4 as packed bytes.
constexpr DType token_storage(DType element) { return element == DType::Float4E2M1 ? DType::UInt8 : element; }

}  // namespace npuref
