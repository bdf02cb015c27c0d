#include "npuref/cases/causes/variants.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "npuref/cases/data.h"
#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/core/operator.h"

namespace npuref::cases::causes {
namespace {

constexpr std::int64_t kMostRewritten = 1 << 24;

float keep(float value) { return value; }
float bf16(float value) { return static_cast<float>(kBFloat16.round(value)); }
float f16(float value) { return static_cast<float>(kFloat16.round(value)); }
float nan_as_infinity(float value) { return std::isnan(value) ? INFINITY : value; }
float flush(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? 0 : value; }

// In order, with each weight, product and partial sum passed through a narrowing.
template <auto Weight = keep, auto Product = keep, auto Partial = keep>
double in_order(const Terms& terms) {
  float sum = 0;
  for (const Term& term : terms) sum = Partial(sum + Product(Weight(term.weight) * term.value));
  return sum;
}

double fused(const Terms& terms) {
  float sum = 0;
  for (const Term& term : terms) sum = std::fma(term.weight, term.value, sum);
  return sum;
}

double in_float64(const Terms& terms) {
  double sum = 0;
  for (const Term& term : terms) sum += static_cast<double>(term.weight) * term.value;
  return sum;
}

double last_first(const Terms& terms) {
  Terms rotated = terms;
  std::rotate(rotated.begin(), rotated.end() - 1, rotated.end());
  return in_order(rotated);
}

double pairwise(const Terms& terms) {
  if (terms.size() <= 2) return in_order(terms);
  const auto middle = terms.begin() + std::ssize(terms) / 2;
  return static_cast<float>(pairwise({terms.begin(), middle})) +
         static_cast<float>(pairwise({middle, terms.end()}));
}

template <bool LargestFirst>
double sorted(const Terms& terms) {
  const auto key = [](const Term& term) {
    return LargestFirst ? -std::abs(term.weight * term.value) : term.weight * term.value;
  };
  if (std::ranges::any_of(terms, [&](const Term& term) { return std::isnan(key(term)); })) return NAN;
  Terms ordered = terms;
  std::ranges::sort(ordered, {}, key);
  return in_order(ordered);
}

double without_zero_weights(const Terms& terms) {
  Terms kept = terms;
  std::erase_if(kept, [](const Term& term) { return term.weight == 0; });
  return in_order(kept);
}

double normalised(const Terms& terms) {
  double total = 0;
  for (const Term& term : terms) total += term.weight;
  return in_order(terms) / total;
}

Variant narrowing(const InputSpec& input, DType narrow) {
  return {input.name + " is rounded to " + std::string(to_string(narrow)), [&input, narrow](Call& call) {
            std::vector<Tensor>& members = call.list(input.name);
            if (std::ssize(members) * members.front().size() > kMostRewritten)
              throw Error("too large to copy");
            for (Tensor& tensor : members) {
              const Tensor narrowed = from_doubles(narrow, tensor.shape(), to_doubles(tensor));
              tensor = from_doubles(tensor.dtype(), tensor.shape(), to_doubles(narrowed));
            }
          }};
}

}  // namespace

std::vector<Variant> general_variants(const Call& call) {
  const Signature& signature = call.signature();
  std::vector<Variant> variants;
  for (const Soc chip : signature.chips) {
    if (chip == call.soc()) continue;
    variants.push_back({"it behaves as the other chip, " + std::string(to_string(chip)),
                        [chip](Call& changed) { changed.set_soc(chip); }});
  }
  for (const AttributeSpec& attribute : signature.attributes) {
    if (attribute.default_value.index() == 0) continue;
    variants.push_back({attribute.name + " is fixed at its default",
                        with_attribute(attribute.name, attribute.default_value)});
  }
  for (const InputSpec& input : signature.inputs) {
    const std::vector<Tensor>& given = call.list(input.name);
    if (given.empty()) continue;
    if (input.arity == Arity::Optional)
      variants.push_back(
          {input.name + " is ignored", [&input](Call& changed) { changed.list(input.name).clear(); }});
    for (const DType narrow : {DType::BFloat16, DType::Float16}) {
      const DType own = given.front().dtype();
      if (own != narrow && (own == DType::Float32 || own == DType::Float16))
        variants.push_back(narrowing(input, narrow));
    }
  }
  return variants;
}

const std::vector<Summation>& wrong_summations() {
  static const std::vector<Summation> kSummations = {
      {"the sum is kept in bfloat16", in_order<keep, keep, bf16>},
      {"the sum is kept in float16", in_order<keep, keep, f16>},
      {"products are rounded to bfloat16", in_order<keep, bf16>},
      {"products are rounded to float16", in_order<keep, f16>},
      {"products and their sum are kept in bfloat16", in_order<keep, bf16, bf16>},
      {"products and their sum are kept in float16", in_order<keep, f16, f16>},
      {"weights are rounded to bfloat16", in_order<bf16>},
      {"weights are rounded to float16", in_order<f16>},
      {"float32 subnormals are flushed to zero", in_order<flush, flush, flush>, Explains::AnyValues},
      {"a NaN weight, such as E8M0 code 255, is read as infinity", in_order<nan_as_infinity>,
       Explains::AnyValues},
      {"the last term of the sum is left out",
       [](const Terms& t) { return in_order({t.begin(), t.end() - 1}); }},
      {"the first term of the sum is left out",
       [](const Terms& t) { return in_order({t.begin() + 1, t.end()}); }},
      {"only the first half of the terms is summed",
       [](const Terms& t) { return in_order({t.begin(), t.begin() + std::ssize(t) / 2}); }},
      {"terms of weight 0 are skipped, which hides NaN and infinity", without_zero_weights,
       Explains::AnyValues},
      {"weights are divided by their sum", normalised},
      {"multiply and add are fused", fused},
      {"the sum is kept in float64", in_float64},
      {"terms are added in reverse order", [](const Terms& t) { return in_order({t.rbegin(), t.rend()}); }},
      {"the last term is added first", last_first},
      {"terms are added pairwise, as in a tree", pairwise},
      {"terms are added in order of value", sorted<false>},
      {"the largest terms are added first", sorted<true>},
  };
  return kSummations;
}

std::function<void(Call&)> with_attribute(std::string_view name, Attribute value) {
  return [name, value = std::move(value)](Call& call) { call.set_attribute(name, value); };
}

void rewrite(Tensor& tensor,
             const std::function<double(const std::vector<double>&, std::int64_t)>& value_at) {
  if (tensor.size() > kMostRewritten) throw Error("too large to copy");
  const std::vector<double> values = to_doubles(tensor);
  tensor = generate(tensor, [&](std::int64_t i) { return value_at(values, i); });
}

float element(const Tensor& tensor, std::int64_t index) {
  float value = 0;
  read_values(tensor, index, std::span(&value, 1));
  return value;
}

}  // namespace npuref::cases::causes
