#pragma once

#include <span>
#include <string>
#include <vector>

#include "npuref/judge/contrast.h"
#include "npuref/judge/report.h"

namespace npuref::verify {

inline constexpr std::string_view kWrongValues = "values";

// The same for findings that differ only in their numbers; kWrongValues for all that are about values.
std::string kind_of(const Finding& finding);

// Failing cases that seem to have one fault in common.
struct Fault {
  std::string kind;
  std::vector<std::size_t> cases;  // positions among the results; the first is small and well explained
  Contrast contrast;

  // The rest is only for wrong values.
  std::vector<std::string> outputs;
  std::vector<std::string> causes;  // those that fit the first case and most others equally well
  bool in_places = false;
  Look look = Look::Nothing;
};

// Sorts the failing results by fault, the most frequent first. Each result is of one case; those without
// `symptoms` are left out. A case can show several faults.
std::vector<Fault> group_by_fault(std::span<const Result> results);

// "in places, A; or B"
std::string cause_text(std::span<const std::string> causes, bool in_places);

}  // namespace npuref::verify
