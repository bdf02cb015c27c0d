#pragma once

#include "npuref/cann/program.h"
#include "npuref/golden/define.h"
#include "npuref/properties/folder/golden_calls.h"

namespace npuref::shape_check {

// A few small calls that the golden completes, which between them show each dtype combination, mode and
// optional input: rows of the folder's case files with their sizes lowered, or else guesses. `op` has only a
// signature. Throws Error if there is none.
std::vector<golden::Example> find_examples(const Operator& op, const cann::Program& program, Subject& subject,
                                           GoldenOracle& oracle, GoldenCalls& calls);

}  // namespace npuref::shape_check
