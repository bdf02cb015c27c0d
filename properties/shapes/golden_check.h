#pragma once

#include "npuref/cann/program.h"
#include "npuref/properties/shapes/check.h"
#include "npuref/properties/shapes/search_golden.h"

namespace npuref::shape_check {

// The known answers of an operator that is not one of ours: its golden, if it has one that loads.
class GoldenCheck {
 public:
  // `calls` are the hints and the rows of the operator's case files. The first three must outlive the object.
  GoldenCheck(const Interface& op, const cann::Program& program, const Options& options,
              std::vector<Case> calls);

  // The properties of any operator. The golden costs far more than they do, so it is consulted only during
  // search() and in a replay.
  Examination judge(Subject& subject, const Case& c);

  // The same, and what the golden says.
  Examination judge_with_golden(Subject& subject, const Case& c);

  // Follows the general search. `findings` must judge by this object.
  void search(Subject& subject, const Budget& budget, Findings& findings);

  // Some cases of its search that the golden completed.
  const std::vector<Case>& completed() const { return tally_.answered; }

  // Nothing if it cannot be asked, or has completed no case at all.
  std::optional<bool> completes(const Case& c);

  // Says in the result whether it had a known answer, and if not, how to get one.
  void report(verify::Result& result) const;

  // What a replay needs of the options.
  std::vector<std::string> replay_words() const;

 private:
  std::string why_no_answer() const;

  const Interface& op_;
  const cann::Program& program_;
  const Options& options_;
  std::vector<Case> calls_;
  std::vector<Case> accepted_;  // by the general search, one for each path through the function
  std::set<std::uint64_t> paths_;
  std::optional<GoldenOracle> oracle_;
  std::optional<Precedents> precedents_;
  std::string load_failure_;
  bool consulting_;
  bool expected_ = false;  // some case had an @expect
  GoldenTally tally_;
};

// Throws Error if the user named a golden and no operator took it.
void require_golden_used(const GoldenOptions& options, const cases::Shard& shard,
                         const verify::Report& report);

}  // namespace npuref::shape_check
