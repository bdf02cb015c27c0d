#pragma once

#include "exe_graph/runtime/shape.h"

namespace Ops::Base {

bool IsUnknownRank(const gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);  // False for an unknown rank.
void SetUnknownRank(gert::Shape& shape);
void SetUnknownShape(int64_t rank, gert::Shape& shape);

}  // namespace Ops::Base
