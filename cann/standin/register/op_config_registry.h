#pragma once

#include "register/op_def.h"

// A chip that is configured apart from its operator's definition is not modelled.
#define REGISTER_OP_AICORE_CONFIG(type, soc, function) static_assert(true)
