#pragma once

#include <string>
#include <vector>

#include "npuref/judge/faults.h"
#include "npuref/properties/ports/survey.h"

namespace npuref::port {

// One distinct fault of a port.
struct Diagnosis {
  verify::Fault fault;  // with only the causes that fresh data confirms
  Observation first;    // the failure that was shrunk
  Outcome smallest;
  bool ran_out_of_time = false;
};

// The second half of a port's check: sorts the failures by fault, finds which need earlier calls, tests
// their causes, and shrinks one case of each. It may add to `notes`.
std::vector<Diagnosis> diagnose(Caller& caller, std::vector<Observation> observations, double shrink_seconds,
                                std::vector<std::string>& notes);

}  // namespace npuref::port
