#pragma once

#include "npuref/infer/inference.h"
#include "npuref/properties/shapes/fault.h"

namespace npuref::shape_check {

// Judges the shape function of an operator that npuref has, by its rules and its reference.
class KnownJudge {
 public:
  // With a chip named, valid cases beyond its limits are passed over.
  KnownJudge(Subject& subject, Soc soc) : subject_(subject), op_(*subject.op().known), soc_(soc) {}

  // The call as a graph node has it.
  Case to_case(const Call& call) const;

  // `realized` are the tensors that the reference made for the case; without them, inference is the oracle.
  Examination judge(const Case& c, const NamedTensors& realized = {}) const;

 private:
  Call to_call(const Case& c) const;
  std::vector<Finding> judge_invalid(const Case& c, const std::string& rule,
                                     const std::string& complaint) const;
  std::vector<Finding> judge_whole(const Case& c, const OutputTypes& expected) const;
  std::vector<Finding> judge_hidden(const Case& c, const OutputTypes& expected) const;
  void soften_beyond_limits(const Case& c, const Call& call, std::vector<Finding>& faults) const;

  Subject& subject_;
  const Operator& op_;
  Soc soc_;
};

}  // namespace npuref::shape_check
