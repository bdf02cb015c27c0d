#pragma once

#include <map>

#include "npuref/judge/report.h"
#include "npuref/properties/shapes/fault.h"
#include "npuref/properties/shapes/simplify.h"

namespace npuref::shape_check {

using Fails = std::function<bool(const Case&)>;

// Finds a smaller case that still fails, by means that only the case's maker has.
using Reducer = std::function<Case(const Fails&)>;

// One operator's distinct faults, each with the smallest case that shows it at its most serious.
class Findings {
 public:
  // If the judge has an oracle, it knows when shrinking has made a case invalid.
  Findings(Subject& subject, Judge judge, bool has_oracle)
      : subject_(subject), judge_(std::move(judge)), has_oracle_(has_oracle) {}

  // Judges the case, and shrinks any fault that is new. Says whether the case was valid.
  bool examine(const Case& c, const Reducer& reducer = {});
  void add_shrunk(const Case& c, const Fault& fault, const Reducer& reducer = {});
  void add_as_is(const Case& c, Fault fault);

  // Errors first. `command` is completed with --replay.
  std::vector<verify::Finding> to_report(const std::vector<std::string>& command, bool strict) const;

 private:
  struct Entry {
    Case c;
    Fault fault;
  };

  bool is_news(const Fault& fault) const;
  std::optional<Fault> show_again(const Case& c, const Fault& fault) const;

  Subject& subject_;
  Judge judge_;
  bool has_oracle_;
  std::vector<Entry> entries_;
  int false_hangs_ = 0;
};

}  // namespace npuref::shape_check
