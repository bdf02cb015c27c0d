#pragma once

#include <functional>

#include "npuref/cases/choices.h"

namespace npuref::cases {

// Builds a case from `choices` and says whether it shows the failure in question.
using Fails = std::function<bool(Choices& choices)>;

// The simplest tape that RapidCheck's search reaches from a failing one, in at most `most_tries` calls.
Tape shrink(const Tape& failing, const Fails& fails, int most_tries = 5000);

}  // namespace npuref::cases
