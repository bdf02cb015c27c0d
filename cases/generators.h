#pragma once

#include <rapidcheck.h>

#include <functional>
#include <ostream>

#include "npuref/cases/recipe.h"

// RapidCheck generators, for properties of your own:
//
//   RC_GTEST_PROP(MyKernel, IsRepeatable, ()) {
//     const npuref::Call call = *npuref::cases::calls(npuref::get_operator("MhcPre"));
//     RC_ASSERT(npuref::identical(my_kernel(call), my_kernel(call)));
//   }
namespace npuref::cases {

// Valid calls with their data, which shrink to small dims and plain values. `op` must outlive them.
rc::Gen<Call> calls(const Operator& op, const Envelope& envelope = {});

// The choices that `draw` makes. Replay one through Choices to get the case.
rc::Gen<Tape> tapes(const std::function<void(Choices&)>& draw);

}  // namespace npuref::cases

namespace npuref {

// How RapidCheck prints a counterexample.
void showValue(const Call& call, std::ostream& stream);

}  // namespace npuref
