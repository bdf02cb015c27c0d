#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "npuref/cases/choices.h"
#include "npuref/golden/define.h"

namespace npuref::golden {

// One tensor for each output of the signature; one that is not produced has no data.
using Outputs = std::vector<Tensor>;

// Floats of 16 bits or more. Narrower ones are codes, which the golden gets as they are.
inline bool is_real(DType dtype) { return is_floating(dtype) && bit_width(dtype) >= 16; }

// The root mean square of the finite values; 0 if there is none.
double finite_rms(std::span<const double> values);

// Calls visit(position, tensor) for each tensor of a Call.
template <class AnyCall, class Visit>
void for_each_input(AnyCall& call, const Visit& visit) {
  for (std::size_t position = 0; position < call.signature().inputs.size(); ++position) {
    for (auto& tensor : call.list(position)) visit(position, tensor);
  }
}

// A copy whose real inputs have that dtype.
Call widened(Call call, DType dtype);

// A user's function, called in the ways that probing and judging need.
class Golden {
 public:
  // Finds the widest floats that the function takes, and throws Error if it cannot serve for the example.
  Golden(const Definition& definition, const Call& example);

  DType precision() const { return precision_; }
  DType intermediates() const { return intermediates_; }

  // Throws reference::NoVerdict if the function refuses.
  Outputs run(const Call& call) const;
  std::optional<Outputs> try_run(const Call& call) const;

  // What a kernel must return, given what the widened call returned.
  std::vector<DType> output_dtypes(const Call& call, const Outputs& wide) const;

  // How many outputs' elements depend on the first or the middle element of one input. Nothing if unknown.
  std::optional<std::int64_t> reach(const Call& wide_call, const Outputs& wide, std::size_t position) const;

 private:
  Function function_;
  decltype(Definition::output_dtypes) declared_dtypes_;
  DType intermediates_;
  DType precision_ = DType::Float64;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::vector<DType>> dtypes_;  // by the inputs' dtypes and the attributes
};

}  // namespace npuref::golden
