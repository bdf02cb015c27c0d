#pragma once

#include "op_common/log/log.h"
#include "op_common/op_host/util/shape_util.h"

namespace Ops::Base {

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);

}  // namespace Ops::Base
