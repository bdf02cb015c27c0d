// Checks a port from the project's own tests.
#include <gtest/gtest.h>
#include <npuref/properties/port.h>
#include <npuref/report/render.h>
#include <npuref/runtime/run.h>

// A real port would copy call.input("x") to the device, launch its kernel, and copy the outputs back.
npuref::NamedTensors run_on_device(const npuref::Call& call) { return npuref::run(call); }

TEST(DynamicMxQuant, Conforms) {
  const npuref::verify::Result result =
      npuref::properties::check_port("DynamicMxQuant", run_on_device, {.cases = 50});
  EXPECT_EQ(result.verdict(), npuref::verify::Verdict::Pass) << npuref::report::to_text(result);
}
