#pragma once

#include <rapidcheck.h>

#include "npuref/cases/choices.h"

// The edits that shrinking tries.
namespace npuref::cases {

// Without the zeros at its end, which a tape reads there anyway.
Tape trimmed(Tape tape);

// A tape, and the edit that gave it. The search goes on from there, as the earlier edits have just failed.
struct Step {
  Tape tape;
  int edit = 0;
  std::size_t at = 0;
};

rc::Seq<Step> simpler_steps(const Step& from);

}  // namespace npuref::cases
