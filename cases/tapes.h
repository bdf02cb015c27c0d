#pragma once

#include <rapidcheck.h>

#include <functional>

#include "npuref/cases/choices.h"

namespace npuref::cases {

// A RapidCheck generator of the choices that `draw` makes. Replay one through Choices to get the
// case.
rc::Gen<Tape> tapes(const std::function<void(Choices&)>& draw);

}  // namespace npuref::cases
