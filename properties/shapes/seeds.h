#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "npuref/judge/report.h"
#include "npuref/properties/shapes/case.h"

namespace npuref::shape_check {

struct Seeds {
  std::vector<Case> cases;  // smallest first
  std::vector<std::string> notes;
  std::vector<verify::Unjudged> unused;
};

// Cases from the TTK files in the folder of the operator that `file` belongs to. A row is vouched for if it
// gives all that the definition asks for.
Seeds read_seeds(const Interface& op, const std::filesystem::path& file);

}  // namespace npuref::shape_check
