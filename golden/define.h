#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "npuref/core/operator.h"

// Makes an operator of a golden, which is any function that computes it, and some example calls.
namespace npuref::golden {

// Gives the produced outputs by name. It is also called with its float inputs widened to float32 and to
// float64, and should then compute in that type. It throws reference::NoVerdict for a call that it refuses.
using Function = std::function<NamedTensors(const Call&)>;

// One valid call, by position in the signature. The inputs have data, which shows what values they may hold.
struct Example {
  std::vector<std::vector<Tensor>> inputs;
  std::vector<Attribute> attributes;  // one that is unset or missing has its default
};

struct Definition {
  // Outputs, and inputs' dtypes and shapes, are filled in from the examples where they are left empty.
  Signature signature;
  Function golden;
  std::vector<Example> examples;

  // The rest is optional.
  std::vector<std::vector<Attribute>> values;  // for each attribute, more to try with every example
  DType intermediates = DType::Float32;        // float16 or bfloat16, if kernels store such between steps
  // Makes generated inputs valid, in a way that follows from the seed. It may throw reference::NoVerdict.
  std::function<void(Call&, std::uint32_t seed)> prepare;
  // One for each output, where the golden's own cannot be trusted.
  std::function<std::vector<DType>(const Call&)> output_dtypes;
};

// Calls the golden about a hundred times for each example and attribute value, to learn which dims and values
// may vary. Throws Error if it refuses an example, or gives other results for the same call.
std::shared_ptr<const Operator> define(Definition definition);

}  // namespace npuref::golden
