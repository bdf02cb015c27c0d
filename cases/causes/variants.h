#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/call.h"

// Known ways to get an operator wrong. They only name a failure's cause; no verdict rests on them.
namespace npuref::cases::causes {

// Many a variant gives 0, NaN or infinity somewhere by chance, so those are evidence only for one that is
// about them.
enum class Explains { OrdinaryValues, AnyValues };

// A port that gives the right answer to another call, or puts it in another place.
struct Variant {
  std::string cause;
  std::function<void(Call&)> change;  // may throw Error or leave the call invalid where it does not apply
  // The element of the reference's output that such a port stores at `index`.
  std::int64_t (*source)(const Call&, const Shape& output_shape, std::int64_t index) = nullptr;
  std::string_view output;  // the only one that it can explain, if not all
  Explains explains = Explains::OrdinaryValues;
  // What such a port has, before rounding, where the reference has `value`. It gets the unchanged call.
  std::function<double(const Call&, std::size_t output, std::int64_t index, double value)> adjust;
};

// Those that need no knowledge of the operator: another chip's result, an attribute or an optional input
// that is ignored, and an input that is narrowed.
std::vector<Variant> general_variants(const Call& call);

struct Term {
  float weight;
  float value;
};
using Terms = std::vector<Term>;

// A port that adds up the right terms wrongly.
struct Summation {
  std::string_view cause;
  double (*sum)(const Terms&);
  Explains explains = Explains::OrdinaryValues;
};

const std::vector<Summation>& wrong_summations();

std::function<void(Call&)> with_attribute(std::string_view name, Attribute value);

// Replaces the tensor by one whose element i is value_at(its old values, i). Throws Error for a tensor so
// large that copying it would break compare's promise on memory.
void rewrite(Tensor& tensor, const std::function<double(const std::vector<double>&, std::int64_t)>& value_at);

float element(const Tensor& tensor, std::int64_t index);

}  // namespace npuref::cases::causes

namespace npuref::cases {

struct Causes {
  std::vector<causes::Variant> variants;
  // If the first output is a weighted sum: one element's terms, in order.
  std::function<causes::Terms(const Call&, std::int64_t index)> terms;
  bool ties_either_way = false;  // in rounding that sum
};

}  // namespace npuref::cases
