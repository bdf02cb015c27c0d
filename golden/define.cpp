#include "npuref/golden/define.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "npuref/golden/family.h"
#include "npuref/golden/planning.h"

namespace npuref::golden {
namespace {

using cases::Pattern;

constexpr std::size_t kMostCombinations = 24;  // of attribute values, for one example
constexpr std::size_t kMostFamilies = 256;

// An operator, and all that its functions need.
struct Defined {
  Operator op;
  Definition definition;
  std::optional<Golden> golden;
  std::vector<Family> families;
};

Call to_call(const Operator& op, const Example& example) {
  Call call(op);
  for (std::size_t i = 0; i < example.inputs.size(); ++i) {
    for (const Tensor& tensor : example.inputs[i]) call.list(i).push_back(tensor.clone());
  }
  for (std::size_t i = 0; i < example.attributes.size(); ++i) {
    if (example.attributes[i].index() != 0) call.set_attribute(i, example.attributes[i]);
  }
  return call;
}

// The golden's results, for inputs as they are if it takes those.
NamedTensors run_any_way(const Function& golden, const Call& call) {
  try {
    return golden(call);
  } catch (const reference::NoVerdict&) {
    return golden(widened(call, DType::Float32));
  }
}

// Throws Error unless the golden takes the call. Adds what the call shows to the signature.
void admit(Defined& defined, const Call& call) {
  Signature& signature = defined.op.signature;
  const Signature& given = defined.definition.signature;
  for_each_input(call, [&](std::size_t position, const Tensor& tensor) {
    std::vector<DType>& dtypes = signature.inputs[position].dtypes;
    if (!given.inputs[position].dtypes.empty()) return;
    // Cases keep to the examples' dtypes, but a dump may have any that the golden serves alike.
    for (const DType dtype : {tensor.dtype(), DType::Float32, DType::Float16, DType::BFloat16}) {
      if (std::ranges::count(dtypes, dtype) == 0) dtypes.push_back(dtype);
      if (!is_real(tensor.dtype())) break;
    }
  });
  validate_for_run(call);
  try {
    const NamedTensors outputs = run_any_way(defined.definition.golden, call);
    if (std::ranges::none_of(outputs, &Tensor::has_data, &NamedTensor::tensor))
      throw reference::NoVerdict("the golden returned no array");
    for (const NamedTensor& output : outputs) {
      if (given.outputs.empty() && !signature.find_output(output.name))
        signature.outputs.push_back({output.name, "as the golden gives it"});
    }
  } catch (const reference::NoVerdict& refusal) {
    throw Error(fmt::format("{}: for the example {}, {}", signature.name, fmt::join(to_arguments(call), " "),
                            refusal.what()));
  }
}

// The example with each value of each attribute, and then with as many combinations as are few.
std::vector<Call> variants_of(const Call& example, const std::vector<std::vector<Attribute>>& values) {
  std::vector<Call> variants = {example};
  for (std::size_t position = 0; position < values.size(); ++position) {
    const std::size_t before = variants.size();
    for (const Attribute& value : values[position]) {
      if (Call(example).set_attribute(position, value).attribute(position) == example.attribute(position))
        continue;
      for (std::size_t i = 0; i < before && (i == 0 || variants.size() < kMostCombinations); ++i)
        variants.push_back(Call(variants[i]).set_attribute(position, value));
    }
  }
  return variants;
}

// A value need only suit one example, but a value that suits none would go untested in silence.
std::vector<Call> admitted_calls(Defined& defined) {
  const Definition& definition = defined.definition;
  std::vector<Call> calls;
  for (const Example& example : definition.examples)
    admit(defined, calls.emplace_back(to_call(defined.op, example)));
  std::vector<std::pair<Call, Error>> refused;
  for (std::size_t i = 0; i < definition.examples.size(); ++i) {
    const std::vector<Call> variants = variants_of(calls[i], definition.values);
    for (const Call& variant : std::span(variants).subspan(1)) {
      try {
        admit(defined, variant);
        calls.push_back(variant);
      } catch (const Error& error) {
        refused.emplace_back(variant, error);
      }
    }
  }
  for (const std::pair<Call, Error>& refusal : refused) {
    for (std::size_t position = 0; position < definition.values.size(); ++position) {
      const auto has_it = [&](const Call& c) {
        return c.attribute(position) == refusal.first.attribute(position);
      };
      if (std::ranges::none_of(calls, has_it)) throw Error(refusal.second.what());
    }
  }
  if (calls.size() > kMostFamilies) {
    throw Error(fmt::format("{}: the examples and attribute values make {} calls; the limit is {}",
                            defined.op.name(), calls.size(), kMostFamilies));
  }
  return calls;
}

// The pattern in every input, or in one, or in none: the first of these for which the golden stays finite.
void fill(const Defined& defined, Pattern pattern, cases::Random& random, Call& call) {
  const Family& family = *std::ranges::max_element(defined.families, {}, [&](const Family& f) {
    return std::pair(f.extents_of(call).has_value(), f.resembles(call));
  });
  const Style style{pattern, random.below(8), defined.definition.intermediates == DType::Float16};
  const std::size_t one = random.below(call.signature().inputs.size());
  const auto serves = [&](Style chosen, std::optional<std::size_t> only, Call& filled) {
    return try_data(*defined.golden, defined.definition, family, filled = call, chosen, only, random)
        .has_value();
  };
  Call filled = call;
  const bool skips_all = pattern > Pattern::Normal && random.below(3) == 0;
  bool served = (!skips_all && serves(style, std::nullopt, filled)) || serves(style, one, filled);
  for (int attempt = 0; attempt < 3 && !served; ++attempt) served = serves({}, std::nullopt, filled);
  // Data that the golden refuses stays, so that the case is counted as unjudged. Only no data at all will not
  // do.
  bool has_data = true;
  for_each_input(filled, [&](std::size_t, const Tensor& tensor) { has_data &= tensor.has_data(); });
  call = has_data ? filled : Call(family.example).set_soc(call.soc());
}

Traits traits_of(const Defined& defined, const Call& call) {
  for (const Family& family : defined.families) {
    if (family.resembles(call)) return family.traits;
  }
  Traits traits = defined.families.front().traits;
  traits.is_moved.assign(traits.is_moved.size(), false);
  return traits;
}

}  // namespace

std::shared_ptr<const Operator> define(Definition definition) {
  const std::string name = definition.signature.name;
  if (definition.examples.empty() || definition.signature.inputs.empty())
    throw Error(fmt::format("{}: an operator needs an example call with at least one input", name));
  if (const DType dtype = definition.intermediates; !is_real(dtype) || dtype == DType::Float64) {
    throw Error(fmt::format("{}: intermediates is {}; it must be float32, float16 or bfloat16", name,
                            to_string(dtype)));
  }
  const auto owner = std::make_shared<Defined>();
  Defined& defined = *owner;
  defined.op.signature = definition.signature;
  defined.definition = std::move(definition);
  const std::vector<Call> calls = admitted_calls(defined);
  defined.golden.emplace(defined.definition, calls.front());
  for (const Call& call : calls)
    defined.families.push_back(learn_family(*defined.golden, defined.definition, call));
  describe(defined.families, defined.op.signature);

  defined.op.reference = [&defined](const Call& call, reference::Sink& sink) {
    estimate(*defined.golden, traits_of(defined, call), call, sink);
  };
  defined.op.cases =
      cases::Recipes{.draw =
                         [&defined](cases::Choices& choices, const cases::Envelope& envelope, Call& call) {
                           const Family& family = choices.pick_from(defined.families);
                           family.shape(family.draw(choices, envelope.size), call);
                         },
                     .fill = [&defined](Pattern pattern, cases::Random& random,
                                        Call& call) { fill(defined, pattern, random, call); },
                     .edges = edge_classes(defined.families.front()),
                     .plan = plan_for(defined.families),
                     // A golden does not say whether kernels must match it on NaN and infinity.
                     .patterns = static_cast<std::size_t>(Pattern::Special)};
  return {owner, &defined.op};
}

}  // namespace npuref::golden
