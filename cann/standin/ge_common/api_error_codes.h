#pragma once

#include "graph/error_codes.h"

namespace ge {

constexpr Status SUCCESS = 0;
constexpr Status FAILED = 0xFFFFFFFF;
constexpr Status END_OF_SEQUENCE = 0x50100007;

}  // namespace ge
