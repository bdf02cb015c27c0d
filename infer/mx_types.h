#pragma once

#include "npuref/core/call.h"
#include "npuref/infer/checker.h"

// What the rules of the microscaling operators share.
namespace npuref::mx {

inline constexpr std::int64_t kMaxRank = 7;
inline constexpr std::int64_t kBlock = 32;  // unless an attribute says otherwise

// Enforces the rules dst_type and round_mode of a quantiser, and gives the type of its elements.
DType check_target(const Call& call, const Checker& check);

// Enforces the rule axis, and gives the shape of the scales of `x`.
Shape scale_shape(const Checker& check, const Shape& x, std::int64_t axis, std::int64_t blocksize = kBlock);

// The chip's limits on a quantiser's x and round_mode that follow from dst_type.
void limit_target(const Call& call, LimitList& limit);

}  // namespace npuref::mx
