#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/cases/hiding.h"
#include "npuref/core/error.h"
#include "npuref/properties/property.h"

namespace npuref::properties {
namespace {

using cases::Choices;
using cases::Trial;

OutputTypes infer_valid(const Call& call) {
  try {
    return infer(call);
  } catch (const InvalidInput& error) {
    throw failure_on(call, fmt::format("a valid call is refused: {}", error.what()));
  }
}

template <bool kOfDtype>
void matches(const Trial& trial, Choices& /*choices*/) {
  const OutputTypes inferred = validate_for_run(trial.call);
  for (std::size_t i = 0; i < inferred.size(); ++i) {
    const std::string_view name = trial.call.signature().outputs[i].name;
    const Tensor* realized = find_tensor(trial.realized, name);
    const OutputType& type = inferred[i];
    const bool both = realized != nullptr && type.produced;
    if (kOfDtype ? !both || type.dtype == realized->dtype()
        : both   ? type.shape == realized->shape()
                 : realized == nullptr && !type.produced)
      continue;
    throw verify::Failure(fmt::format("{} is inferred as {}, but realized as {}", name,
                                      type.produced ? type_string(type.dtype, type.shape) : "not produced",
                                      realized != nullptr ? type_string(*realized) : "not produced"));
  }
}

// `truth` holds the types of some of the whole call's outputs.
void check_hidden(const Call& whole, const NamedTensors& truth, Choices& choices) {
  const Call hidden = cases::hide(choices, whole);
  const OutputTypes inferred = infer_valid(hidden);
  for (const auto& [name, tensor] : truth) {
    const std::size_t output = *whole.signature().find_output(name);
    const OutputType& type = inferred[output];
    const bool fits = compatible(type.shape, tensor.shape());
    if (fits && is_well_formed(type.shape) && type.dtype == tensor.dtype()) continue;
    throw failure_on(hidden, fmt::format("{} is inferred as {}, but turns out {} for {}", name,
                                         type_string(type.dtype, type.shape), type_string(tensor),
                                         fmt::join(to_arguments(whole), " ")));
  }
}

void dynamic_consistent(const Trial& trial, Choices& choices) {
  check_hidden(trial.call, trial.realized, choices);
}

void huge_shapes_are_inferred(const Trial& trial, Choices& choices) {
  const Call huge =
      cases::draw_recipe(trial.call.op(), choices, {trial.call.soc(), cases::Size::Unrealizable}).call;
  NamedTensors types;
  for (std::size_t i = 0; const OutputType& type : infer_valid(huge)) {
    const std::string name(trial.call.signature().outputs[i++].name);
    if (!type.produced) continue;
    if (!is_concrete(type.shape))
      throw failure_on(huge, fmt::format("{} is inferred as {}", name, type.shape));
    types.push_back({name, Tensor::placeholder(type.dtype, type.shape)});
  }
  check_hidden(huge, types, choices);
}

void refuses_invalid(const Trial& trial, Choices& choices) {
  const std::vector<Rule> rules = cases::breakable_rules(trial.call.op());
  const Rule& rule = choices.pick_from(rules);
  const Call broken = cases::break_rule(choices, trial.call, rule.label);
  try {
    (rule.at_run_time ? validate_for_run : infer)(broken);
  } catch (const InvalidInput& error) {
    if (error.rule() == rule.label) return;
    throw failure_on(
        broken, fmt::format("breaking [{}] is blamed on another rule: {}", rule.label, error.what()), false);
  }
  throw failure_on(broken, fmt::format("accepted, although it breaks [{}]: {}", rule.label, rule.statement),
                   false);
}

void chip_takes_its_cases(const Trial& trial, Choices& choices) {
  if (trial.call.signature().chips.empty()) return;
  const Soc soc =
      trial.call.soc() == Soc::Any ? choices.pick_from(trial.call.signature().chips) : trial.call.soc();
  const cases::Size size = choices.pick({cases::Size::Tiny, cases::Size::Medium, cases::Size::Large});
  const Call call = cases::draw_recipe(trial.call.op(), choices, {soc, size}).call;
  const std::vector<std::string> broken = device_limits(call, soc);
  if (!broken.empty()) throw failure_on(call, "a case made for a chip breaks its limits: " + broken.front());
}

}  // namespace

std::vector<cases::Property> inference_properties() {
  return {{"shape_matches", matches<false>},          {"dtype_matches", matches<true>},
          {"dynamic_consistent", dynamic_consistent}, {"huge_shapes_are_inferred", huge_shapes_are_inferred},
          {"refuses_invalid", refuses_invalid},       {"chip_takes_its_cases", chip_takes_its_cases}};
}

}  // namespace npuref::properties
