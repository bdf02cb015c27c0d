#pragma once

#include "npuref/cann/callee.h"
#include "npuref/cann/program.h"
#include "npuref/properties/shapes/check.h"
#include "npuref/properties/shapes/fault.h"

namespace npuref::shape_check {

// By the operator's rules if npuref has them, and else by the properties that need no oracle.
Judge judge_for(Subject& subject, Soc soc);

// Whether a hint or a case to replay is for that operator: it names it, or names none.
bool is_meant_for(std::string_view case_text, std::string_view op);

// A program, running.
struct Running {
  const cann::Program& program;
  cann::Callee& callee;
};

// Checks one of a program's registrations, beside that of an `earlier` revision unless that is null. Throws
// Error if it cannot.
verify::Result check_operator(const Running& now, const Running* earlier,
                              const cann::Registration& registration, const Options& options);

}  // namespace npuref::shape_check
