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
  // `review` may mark a fault as known, or make it an error, by what an earlier revision did with its case.
  using Review = std::function<void(const Case&, Finding&)>;
  Findings(
      Subject& subject, Judge judge, Review review = [](const Case&, Finding&) {})
      : subject_(subject), judge_(std::move(judge)), review_(std::move(review)) {}

  // Judges the case, and shrinks any fault that is new. Says whether the case was valid.
  bool examine(const Case& c, const Reducer& reducer = {});
  void add_shrunk(const Case& c, Finding fault, const Reducer& reducer = {});
  void add_as_is(const Case& c, Finding fault);

  // Errors first. `command` is completed with --replay.
  std::vector<verify::Finding> to_report(const std::vector<std::string>& command) const;

 private:
  struct Entry {
    Case c;
    Finding fault;
  };

  void keep(const Case& c, Finding fault);
  bool is_news(const Finding& fault) const;
  std::optional<Finding> show_again(const Case& c, const Finding& fault) const;

  Subject& subject_;
  Judge judge_;
  Review review_;
  std::optional<Case> model_;  // the first valid case

  std::vector<Entry> entries_;
  int false_hangs_ = 0;
};

}  // namespace npuref::shape_check
