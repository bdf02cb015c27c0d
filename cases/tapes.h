#pragma once

#include <rapidcheck.h>

#include <functional>

#include "npuref/cases/choices.h"

namespace npuref::properties {

// A RapidCheck generator of the choices that `draw` makes. Replay one through verify::Choices to get the
// case.
rc::Gen<verify::Tape> tapes(const std::function<void(verify::Choices&)>& draw);

}  // namespace npuref::properties
