#pragma once

#include "npuref/golden/golden.h"
#include "npuref/reference/reference.h"

// A golden as a reference. docs/judge.md says how its bounds are estimated.
namespace npuref::golden {

// What ordinary data shows of an operator, and one call alone may not.
struct Traits {
  std::vector<bool> is_mask;   // by input: its floats stand for choices, so they are never disturbed
  std::vector<bool> is_moved;  // by output: it only holds copies of the inputs' elements
  std::vector<double> scales;  // by output: its usual magnitude
};

// `call` has ordinary data.
Traits find_traits(const Golden& golden, const Call& call, std::vector<bool> is_mask);

// Gives the sink the golden's values. A bound starts narrow, and grows only as far as disturbing the inputs
// shows it must to hold the value that the sink judges.
void estimate(const Golden& golden, const Traits& traits, const Call& call, reference::Sink& sink);

}  // namespace npuref::golden
