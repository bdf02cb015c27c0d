#pragma once

#include "acl/acl_base.h"
#include "npuref/core/soc.h"

namespace npuref::aclnn {

// The chip that NPUREF_SOC named when the library was last initialised, or first used.
Soc chip();

// Throws Error unless the stream exists or is null.
void check_stream(aclrtStream stream);

}  // namespace npuref::aclnn
