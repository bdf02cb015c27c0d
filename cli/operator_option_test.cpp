// --op DIR, on the example folder.
#include <cstdlib>

#include "npuref/cli/test_support.h"

namespace npuref {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

TEST_F(CommandLine, AFoldersOperatorServesEveryCommand) {
  setenv("NPUREF_CACHE_DIR", NPUREF_GOLDEN_SCRATCH "/cache", 1);
  setenv("NPUREF_PYTHON", NPUREF_TEST_PYTHON, 1);
  fs::create_directory_symlink(NPUREF_EXAMPLE_FOLDER, "op");
  npuref(0, "gen --op op --csv op/tests/st/ttk_kernel_window_mean.csv -o rows --ttk");
  EXPECT_TRUE(fs::exists("rows/scaled_tail/golden_0_float32__shape_4x13x6.bin"));

  npuref(0, "gen --op op --cases 2 -o cases");
  EXPECT_THAT(npuref(2, "compare cases"), HasSubstr("WindowMean"));
  const std::string call = "compare --op op WindowMean x=f32[5]:1,2,3,4,5 window=2 keep_tail=true ";
  EXPECT_THAT(npuref(0, call + "y=f32[3]:1.5,3.5,5"), HasSubstr("PASS  WindowMean"));
  npuref(1, call + "y=f32[3]:1.5,3.5,2.5");

  EXPECT_THAT(npuref(1, "check --op op --port false --cases 2"), HasSubstr("check --op op"));
  EXPECT_THAT(npuref(2, "gen --op absent -o none"), HasSubstr("--op absent: there is no such folder"));
}

}  // namespace
}  // namespace npuref
