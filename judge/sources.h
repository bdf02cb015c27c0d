#pragma once

#include "npuref/judge/report.h"

namespace npuref::verify {

// Tells, in the first finding of wrong values, on which input elements the worst one depends. They are found
// by disturbing the inputs and running the reference some tens of times, so the call must be small.
void add_inputs_behind(Result& result, const Call& call);

}  // namespace npuref::verify
