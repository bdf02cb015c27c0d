#pragma once

#include "npuref/properties/shapes/fault.h"

// The other ways in which CANN calls an operator's functions. Each takes a valid case that was accepted.
namespace npuref::shape_check {

// With nothing hidden: the result must not depend on what differs between compiling a graph and running it.
std::optional<Finding> check_at_run_time(Subject& subject, const Case& c);

// With dims hidden: inputs within their ranges must give outputs within theirs.
std::optional<Finding> check_ranges(Subject& subject, const Case& c);

}  // namespace npuref::shape_check
