// Used when a file is checked away from the repository that has its own header of this name.
#pragma once

#include "op_common/log/log.h"

#define OPS_REPORT_VECTOR_INNER_ERR(who, ...) OP_LOGE(who, __VA_ARGS__)
#define OPS_REPORT_CUBE_INNER_ERR(who, ...) OP_LOGE(who, __VA_ARGS__)
