#pragma once

#include "op_common/log/log.h"
#include "op_common/op_host/util/shape_util.h"

namespace Ops::Base {

bool BroadcastShape(const gert::Shape* a, const gert::Shape* b, gert::Shape* result);
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs);

}  // namespace Ops::Base
