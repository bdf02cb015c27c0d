#pragma once

#include <span>
#include <string>
#include <vector>

#include "npuref/properties/ports/caller.h"

// Failures that need earlier calls.
namespace npuref::port {

inline constexpr std::string_view kState = "state";

// The outcome, with its errors as the details of one that names what lies behind them.
Outcome blamed_on(Outcome outcome, std::string property, std::string message);
Outcome with_state(Outcome outcome, std::vector<Step> earlier, std::string_view evidence);

// What of the right call `first` shows in the wrong result of `second`, in words; empty if nothing does.
std::string stale_part(const Answer& first, const Answer& second);

// The first call before the outcome's that had the same shapes and other data, or null.
const Step* earlier_of_same_shapes(const Caller& caller, const Outcome& outcome);

// Finds out whether the outcome's fault of that kind needs earlier calls, and which. `control` is a small
// call that passed before it, or null. Gives the outcome with what was learnt.
Outcome trace_state(Caller& caller, Outcome outcome, const std::string& kind, const Step* control);

// The last step's outcome after the others, in a clean process if the port has its own.
Answer replay(Caller& caller, std::span<const Step> earlier, const Step& last,
              const Suspects& suspects = kNoSuspects);

}  // namespace npuref::port
