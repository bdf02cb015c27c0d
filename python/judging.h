#pragma once

#include "npuref/python/bound_call.h"

namespace npuref::python {

// Adds case files, the judge and the reference's true values to the module and its Call class.
void bind_judging(nb::module_& module, nb::class_<BoundCall>& call_class);

}  // namespace npuref::python
