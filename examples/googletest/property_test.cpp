// A property of your own, over an operator's valid calls. RapidCheck shrinks and prints a call that breaks
// it.
#include <gtest/gtest.h>
#include <npuref/cases/generators.h>
#include <npuref/runtime/operators.h>
#include <npuref/runtime/run.h>
#include <rapidcheck/gtest.h>

RC_GTEST_PROP(DynamicMxQuant, ScalesIgnoreTheRoundMode, ()) {
  const npuref::Operator& op = npuref::get_operator("DynamicMxQuant");
  const npuref::cases::Domain fp4(op, {"dst_type=e2m1,e1m2"});
  npuref::Call call = *npuref::cases::calls(op, {.soc = npuref::Soc::Ascend950, .domain = fp4});

  const npuref::Tensor scales = npuref::run(call)[1].tensor;
  call.set_attribute("round_mode", "floor");
  RC_ASSERT(npuref::identical(npuref::run(call)[1].tensor, scales));
}
