#pragma once

#include "npuref/python/bound_call.h"

namespace npuref::python {

// Adds Call.run_on_window, which runs AttentionWorkerCombine on the memory that its context points to.
void bind_token_window(nb::class_<BoundCall>& call_class);

}  // namespace npuref::python
