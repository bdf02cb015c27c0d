#pragma once

#include <map>

#include "npuref/properties/shapes/golden_check.h"

namespace npuref::shape_check {

// An operator's functions as an earlier revision has them, run beside the present ones.
class Baseline {
 public:
  // `golden` is null for an operator that npuref has.
  Baseline(Subject& now, Interface earlier, cann::Callee& callee, GoldenCheck* golden,
           const Options& options);

  // A fault is known if the earlier function has it on the same input, and an error if that had none at all.
  void review(const Case& c, Finding& fault);

  // Adds to what was found on a case any change in its result.
  void compare(const Case& c, Examination& examination);

  // A search that the earlier function leads, since the present one may refuse what that accepted.
  void search(const cann::Program& earlier, const std::vector<Case>& starts, const Budget& budget,
              Findings& findings);

  // Lowers to warnings the faults that are known, and the changes that are accepted or that the golden bears
  // out.
  void settle(verify::Result& result);

 private:
  std::optional<Finding> change_of_shape(const Case& c, const Case& then, bool was_valid);
  std::optional<Finding> change_of_dtype(const Case& c, const Case& then);
  Finding change(const Case& c, std::string_view what, const std::string& before, const std::string& after,
                 std::string location) const;
  bool golden_sides_with_change(const std::vector<Case>& cases);

  Subject& now_;
  Subject then_;
  Judge judge_then_;
  GoldenCheck* golden_;
  const Options& options_;
  std::map<std::string, std::vector<Case>> changed_;  // by key: small cases to ask the golden about
};

}  // namespace npuref::shape_check
