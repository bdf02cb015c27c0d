#pragma once

#include <string>
#include <vector>

#include "npuref/judge/compare.h"

namespace npuref::verify {

// What is known of how a dump came about.
struct DumpOrigin {
  // The user picked the outputs one by one, so a missing one is unjudged and no fault.
  bool picked = false;
  // Names a likely cause if most of an output is wrong, as when the device may have had other inputs.
  std::string cause_of_gross_faults;
  std::vector<std::string> notes;
};

// As compare(), for outputs that someone saved: each may be in any form of io/forms.h, and a note then says
// so. A live port's outputs go to compare() itself. `got` may hold other tensors, which are counted.
Result compare_dump(std::string name, const Call& call, const NamedTensors& got, const DumpOrigin& origin,
                    CompareOptions options = {});

}  // namespace npuref::verify
