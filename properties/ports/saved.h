#pragma once

#include <filesystem>
#include <vector>

#include "npuref/properties/ports/caller.h"

// Failures as case files. Beside its case, one holds the manner of the call and the calls that lead to it.
namespace npuref::port {

struct Saved {
  std::vector<Step> earlier;
  Step step;
  bool shows_state = false;
};

// Those of the operator and the chip, in order; none if there is no such folder. Throws Error if it cannot
// be read.
std::vector<std::filesystem::path> saved_files(const std::filesystem::path& folder, const Operator& op,
                                               Soc soc);

Saved read_saved(const std::filesystem::path& file, const Operator& op);

// Gives the new file's path.
std::filesystem::path save(const std::filesystem::path& folder, const Outcome& outcome);

}  // namespace npuref::port
