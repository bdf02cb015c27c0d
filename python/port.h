#pragma once

#include <nanobind/nanobind.h>

namespace npuref::python {

// Adds check_port, Skip and the views that a port's arrays are made from.
void bind_ports(nanobind::module_& module);

}  // namespace npuref::python
