#pragma once

#include <nanobind/nanobind.h>

namespace npuref::python {

// Adds what npuref.define needs to the module.
void bind_define(nanobind::module_& module);

}  // namespace npuref::python
