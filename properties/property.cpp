#include "npuref/properties/property.h"

#include "npuref/judge/judge.h"
#include "npuref/judge/report.h"
#include "npuref/reference/reference.h"

namespace npuref::properties {
namespace {

verify::Finding on_trial(verify::Finding finding, const cases::Recipe& recipe) {
  if (!finding.case_text.empty()) return finding;
  verify::set_case(finding, recipe.call);
  finding.details.emplace_back(cases::kPatternNames[static_cast<int>(recipe.pattern)]);
  return finding;
}

}  // namespace

cases::Size draw_size(cases::Choices& choices) {
  return choices.one_in(100) ? cases::Size::Medium : cases::Size::Tiny;
}

cases::Trial draw_trial(const Operator& op, Soc soc, cases::Choices& choices) {
  const cases::Recipe recipe = cases::draw_recipe(op, choices, {soc, draw_size(choices)});
  cases::Trial trial{recipe, cases::expand(recipe)};
  try {
    trial.realized = reference::realize(trial.call);
  } catch (const std::exception& error) {
    const std::string message = std::string("the reference threw: ") + error.what();
    throw verify::Failure(on_trial({.property = "reference_completes", .message = message}, recipe));
  }
  return trial;
}

cases::Property reference_property() {
  return {"reference_meets_its_bounds", [](const cases::Trial& trial, cases::Choices& /*choices*/) {
            const verify::Judgement judgement = verify::judge(trial.call, trial.realized);
            if (!judgement.passed()) throw verify::Failure(judgement.summary());
          }};
}

std::vector<cases::Property> properties_of(const Operator& op) {
  std::vector<cases::Property> all;
  const auto add = [&](const std::vector<cases::Property>& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  if (op.rules) add(inference_properties());
  // Judging the kernel already shows that the bounds can be met.
  add(op.rules && op.kernel ? kernel_properties() : std::vector{reference_property()});
  if (op.laws) add(op.laws->properties);
  return all;
}

std::optional<verify::Finding> violation_of(const cases::Property& property, const cases::Trial& trial,
                                            cases::Choices& choices) {
  verify::Finding finding;
  try {
    property.check(trial, choices);
    return std::nullopt;
  } catch (const verify::Failure& failure) {
    finding = failure.finding();
  } catch (const std::exception& error) {
    finding.message = std::string("threw: ") + error.what();
  }
  finding.property = property.name;
  return on_trial(std::move(finding), trial.recipe);
}

std::optional<verify::Finding> violation_of(const cases::Property& property, const Operator& op, Soc soc,
                                            cases::Choices& choices) {
  try {
    return violation_of(property, draw_trial(op, soc, choices), choices);
  } catch (const verify::Failure& failure) {
    return failure.finding();
  }
}

verify::Failure failure_on(const Call& call, const std::string& message, bool valid_input) {
  verify::Finding finding{.valid_input = valid_input, .message = message};
  verify::set_case(finding, call);
  return verify::Failure(finding);
}

}  // namespace npuref::properties
