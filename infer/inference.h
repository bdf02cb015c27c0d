#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/call.h"

namespace npuref {

struct OutputType {
  DType dtype;
  Shape shape;           // may hold unknowns
  bool produced = true;  // false if these attributes leave the output unwritten
};

// One entry per output of the signature.
using OutputTypes = std::vector<OutputType>;

// A validity rule. Its label appears in the error message, the docs and the property that breaks it.
struct Rule {
  std::string_view label;
  std::string_view statement;
  bool at_run_time = false;  // inference alone does not examine it
};

class Checker;
class LimitList;

// All that can be said of an operator without computing it.
struct OperatorRules {
  Signature signature;
  std::vector<Rule> rules;  // beside those that all operators share
  OutputTypes (*infer)(const Call&, const Checker&);
  void (*device_limits)(const Call&, Soc, LimitList&);
  void (*check_at_run_time)(const Call&, const Checker&) = nullptr;
};

// The shared rules, then the operator's own.
std::vector<Rule> all_rules(const OperatorRules& op);

// Checks whatever is known of the call and gives its outputs' types. Throws InvalidInput.
OutputTypes infer_outputs(const OperatorRules& op, const Call& call);

// The same for a call that is about to run: it needs all its data, and the run-time rules must hold too.
OutputTypes validate_for_run(const OperatorRules& op, const Call& call);

// What keeps a valid call from running on `soc`, one sentence each. For Soc::Any, nothing if some chip can
// run it, else every chip's reasons. Unknown dims break no limit.
std::vector<std::string> device_limits(const OperatorRules& op, const Call& call, Soc soc);

namespace rules {

const OperatorRules& attention_update();
const OperatorRules& attention_worker_combine();
const OperatorRules& dynamic_mx_quant();
const OperatorRules& mhc_pre();
const OperatorRules& nsa_compress();

}  // namespace rules
}  // namespace npuref
