#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "npuref/core/call.h"
#include "npuref/judge/report.h"

namespace npuref::verify {

// What decides whether values are right. Under each, a missing or wrongly typed output is a fault.
enum class Criterion {
  Derived,     // the bounds that the reference derives
  Mixed,       // TTK's `mixed`
  StatRelErr,  // TTK's `stat_rel_err`
};

// Takes "derived", "mixed" or "stat_rel_err"; throws Error for others.
Criterion parse_criterion(std::string_view name);

struct CompareOptions {
  Criterion criterion = Criterion::Derived;
  NamedTensors stored;   // a case file's expected.*: a warning says so if the reference rejects them
  std::string replay;    // the command for findings to quote
  bool partial = false;  // an absent output is counted as unjudged, and is no fault
  std::int64_t small_case = 4096;  // up to this many input elements, those behind the worst one are shown
  std::optional<std::vector<std::string>> suspects;  // if given, only these causes are tried
};

// One case for which the reference threw reference::NoVerdict.
Unjudged no_verdict(std::string why);

// Judges a port's outputs as judge() does, and explains what is wrong with them: the worst elements, their
// pattern, and the likely cause. The result is untested if the reference has no verdict, or leaves most
// values open. Throws for an invalid call.
Result compare(std::string name, const Call& call, const NamedTensors& got,
               const CompareOptions& options = {});

// Judges a case file's own expected.*, which need not cover every output. Throws Error if they cover none.
Result compare_stored(std::string name, const Call& call, const NamedTensors& expected,
                      const CompareOptions& options = {});

}  // namespace npuref::verify
