#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/core/error.h"
#include "npuref/properties/property.h"

namespace npuref::properties {
namespace {

using verify::Choices;

OutputTypes infer_valid(const Operator& op, const Call& call) {
  try {
    return infer_outputs(op.rules, call);
  } catch (const InvalidInput& error) {
    throw Violation(fmt::format("a valid call is refused: {}", error.what()), call);
  }
}

void inferred_equals_realized(const Trial& trial, Choices& /*choices*/) {
  const OutputTypes inferred = validate_for_run(trial.op.rules, trial.call);
  for (std::size_t i = 0; i < inferred.size(); ++i) {
    const std::string_view name = trial.op.signature().outputs[i].name;
    const Tensor* realized = find_tensor(trial.realized, name);
    const OutputType& type = inferred[i];
    if (realized == nullptr
            ? !type.produced
            : type.produced && type.dtype == realized->dtype() && type.shape == realized->shape()) {
      continue;
    }
    throw Violation(fmt::format("{} is inferred as {}, but realized as {}", name,
                                type.produced ? type_string(type.dtype, type.shape) : "not produced",
                                realized != nullptr ? type_string(*realized) : "not produced"));
  }
}

// `truth` holds the types of some of the whole call's outputs.
void check_hidden(const Operator& op, const Call& whole, const NamedTensors& truth, Choices& choices) {
  const Call hidden = verify::hide(choices, whole);
  const OutputTypes inferred = infer_valid(op, hidden);
  const auto is_guessed = verify::recipes_of(op).is_guessed;
  for (const auto& [name, tensor] : truth) {
    const std::size_t output = *op.signature().find_output(name);
    const OutputType& type = inferred[output];
    const bool fits = compatible(type.shape, tensor.shape()) ||
                      (is_guessed != nullptr && is_guessed(whole, hidden, output));
    if (fits && is_well_formed(type.shape) && type.dtype == tensor.dtype()) continue;
    throw Violation(fmt::format("{} is inferred as {}, but turns out {} for {}", name,
                                type_string(type.dtype, type.shape), type_string(tensor),
                                fmt::join(to_arguments(whole), " ")),
                    hidden);
  }
}

void hidden_dims_agree(const Trial& trial, Choices& choices) {
  check_hidden(trial.op, trial.call, trial.realized, choices);
}

void huge_shapes_are_inferred(const Trial& trial, Choices& choices) {
  const Call huge =
      verify::draw_recipe(trial.op, choices, {trial.call.soc(), verify::Size::Unrealizable}).call;
  NamedTensors types;
  for (std::size_t i = 0; const OutputType& type : infer_valid(trial.op, huge)) {
    const std::string name(trial.op.signature().outputs[i++].name);
    if (!type.produced) continue;
    if (!is_concrete(type.shape))
      throw Violation(fmt::format("{} is inferred as {}", name, type.shape), huge);
    types.push_back({name, Tensor::placeholder(type.dtype, type.shape)});
  }
  check_hidden(trial.op, huge, types, choices);
}

void broken_rule_is_refused(const Trial& trial, Choices& choices) {
  const std::vector<Rule> rules = all_rules(trial.op.rules);
  const Rule& rule = choices.pick_from(rules);
  const Call broken = verify::break_rule(choices, trial.call, rule.label);
  try {
    (rule.at_run_time ? validate_for_run : infer_outputs)(trial.op.rules, broken);
  } catch (const InvalidInput& error) {
    if (error.rule() == rule.label) return;
    throw Violation(fmt::format("breaking [{}] is blamed on another rule: {}", rule.label, error.what()),
                    broken, false);
  }
  throw Violation(fmt::format("accepted, although it breaks [{}]: {}", rule.label, rule.statement), broken,
                  false);
}

void chip_takes_its_cases(const Trial& trial, Choices& choices) {
  const Soc soc =
      trial.call.soc() == Soc::Any ? choices.pick_from(trial.op.signature().chips) : trial.call.soc();
  const verify::Size size = choices.pick({verify::Size::Tiny, verify::Size::Medium, verify::Size::Large});
  const Call call = verify::draw_recipe(trial.op, choices, {soc, size}).call;
  const std::vector<std::string> broken = device_limits(trial.op.rules, call, soc);
  if (!broken.empty()) throw Violation("a case made for a chip breaks its limits: " + broken.front(), call);
}

}  // namespace

std::vector<Property> inference_properties() {
  return {{"inferred_equals_realized", inferred_equals_realized},
          {"hidden_dims_agree", hidden_dims_agree},
          {"huge_shapes_are_inferred", huge_shapes_are_inferred},
          {"broken_rule_is_refused", broken_rule_is_refused},
          {"chip_takes_its_cases", chip_takes_its_cases}};
}

}  // namespace npuref::properties
