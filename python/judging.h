#pragma once

#include "npuref/cli/terminal.h"
#include "npuref/python/bound_call.h"

namespace npuref::python {

// Tensors that view Python's arrays, and those arrays.
struct Outputs {
  NamedTensors tensors;
  std::vector<nb::object> arrays;
};

// A value is an array, or the path of a file that holds one tensor.
Outputs to_outputs(const Call& call, const nb::dict& values);

// Writes the report's files, and gives its one result as JSON, as text, and as a list of what to warn of.
nb::tuple conclude(const verify::Report& report, const cli::ReportFiles& files);

// Adds case files, the judge and the reference's true values to the module and its Call class.
void bind_judging(nb::module_& module, nb::class_<BoundCall>& call_class);

}  // namespace npuref::python
