#pragma once

#include <mutex>

#include "npuref/properties/shapes/golden_oracle.h"
#include "npuref/properties/shapes/subject.h"

namespace npuref::shape_check {

// Throws Error for an operator that a signature cannot describe.
Signature signature_of(const Interface& op);

// Runs a folder's golden on calls with real data. Threads may share it.
class GoldenCalls {
 public:
  // Both must outlive the object.
  GoldenCalls(Subject& subject, golden::PythonGolden& golden) : subject_(subject), golden_(golden) {}

  // A call has no formats, so every call takes those of this case.
  void take_formats(const Case& c) { formats_ = c; }

  // The case's attributes and constants. Its other inputs are placeholders.
  Call to_call(const Operator& op, const Case& c) const;

  // These throw reference::NoVerdict if the shape function refuses the call, or the golden raises.
  NamedTensors run(const Call& call);
  void prepare(Call& call, std::uint32_t seed);

  // By the dtype function if the definition allows what it gives, and else by the definition.
  std::vector<DType> output_dtypes(const Call& call);

 private:
  Case to_case(const Call& call) const;
  std::vector<DType> dtypes_for(const Case& c);
  golden::Request request_for(const Call& call, const Case& c);
  golden::Reply ask(const golden::Request& request);

  std::mutex mutex_;
  Subject& subject_;
  golden::PythonGolden& golden_;
  std::optional<Case> formats_;
};

}  // namespace npuref::shape_check
