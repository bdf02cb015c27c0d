// The libFuzzer entry point, compiled once for each target.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "npuref/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using npuref::fuzz::Target;
  static const std::vector<Target> targets = npuref::fuzz::all_targets();
  static const Target& target =
      targets.at(std::ranges::find(targets, NPUREF_FUZZ_TARGET, &Target::name) - targets.begin());
  static const bool describe = std::getenv("NPUREF_FUZZ_DESCRIBE") != nullptr;
  if (describe) std::fprintf(stderr, "input: %s\n", target.describe({data, size}).c_str());
  try {
    target.run({data, size});
  } catch (const std::exception& finding) {
    std::fprintf(stderr, "%s\n", finding.what());
    std::abort();
  }
  return 0;
}
