#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "npuref/core/operator.h"

namespace npuref {

struct OutputType {
  DType dtype;
  Shape shape;           // may hold unknowns
  bool produced = true;  // false if these attributes leave the output unwritten
};

// One entry per output of the signature.
using OutputTypes = std::vector<OutputType>;

// An integer attribute, or the rank of each tensor of an input, lies in [low, high].
struct Interval {
  enum Of { kAttribute, kRank } of;
  std::string operand;
  std::int64_t low;
  std::int64_t high;
};

// A validity rule. Its label appears in the error message, the docs and the property that breaks it.
struct Rule {
  std::string label;
  std::string statement;
  bool at_run_time = false;  // inference alone does not examine it
  // With this the rule needs no code: it is checked before the operator's own, and broken for tests.
  std::optional<Interval> interval;
};

Rule range_rule(std::string label, std::string attribute, std::int64_t low,
                std::int64_t high = std::numeric_limits<std::int64_t>::max());
Rule rank_rule(std::string label, std::string input, std::int64_t low, std::int64_t high);
Rule at_run_time(Rule rule);

class Checker;
class LimitList;

// All that can be said of a call without computing it.
struct ShapeRules {
  std::vector<Rule> rules;  // beside those that all operators share
  std::function<OutputTypes(const Call&, const Checker&)> infer;
  // Optional.
  std::function<void(const Call&, Soc, LimitList&)> device_limits;
  std::function<void(const Call&, const Checker&)> check_at_run_time;
};

// The shared rules, then the operator's own.
std::vector<Rule> all_rules(const Operator& op);

// Checks whatever is known of the call, whose inputs may be placeholders with unknown dims, and gives one
// type per output of the signature. Throws InvalidInput; and Error if the operator has no shape rules.
OutputTypes infer(const Call& call);

// The same for a call that is about to run: it needs all its data, and the run-time rules must hold too. An
// operator without shape rules is held to the shared rules, and gives no types.
OutputTypes validate_for_run(const Call& call);
// The part of that which infer() has not checked.
void validate_data(const Call& call);

// What keeps a valid call from running on `soc`, one sentence each. For Soc::Any, nothing if some chip can
// run it, else every chip's reasons. Unknown dims break no limit.
std::vector<std::string> device_limits(const Call& call, Soc soc);

}  // namespace npuref
