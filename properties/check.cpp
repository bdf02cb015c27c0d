#include "npuref/properties/check.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "npuref/core/parallel.h"
#include "npuref/properties/property.h"
#include "npuref/cases/shrink.h"

namespace npuref::properties {
namespace {

using verify::Choices;
using verify::Tape;

struct Outcome {
  std::vector<std::string_view> edges;
  std::map<std::size_t, Tape> failures;  // by property
};

Outcome run_case(const Operator& op, Soc soc, const std::vector<Property>& properties, Choices choices) {
  const Trial trial = draw_trial(op, soc, choices);
  Outcome outcome{verify::edges_of(trial.recipe)};
  for (std::size_t i = 0; i < properties.size(); ++i) {
    // Each property goes on from the same point, so that one tape replays any of them.
    Choices own = choices;
    if (violation_of(properties[i], trial, own)) outcome.failures[i] = own.recorded();
  }
  return outcome;
}

verify::Finding shrunk_finding(const Operator& op, Soc soc, const Property& property, const Tape& failing) {
  const Tape tape = shrink(failing, [&](Choices& choices) {
    return violation_of(property, draw_trial(op, soc, choices), choices).has_value();
  });
  Choices choices(tape);
  const Trial trial = draw_trial(op, soc, choices);
  const Violation violation =
      violation_of(property, trial, choices).value_or(Violation("failed once, but not again"));

  verify::Finding finding{.property = std::string(property.name),
                          .valid_input = violation.valid_input,
                          .message = violation.what()};
  verify::set_case(finding, violation.call.value_or(trial.call));
  if (!violation.call)
    finding.details.emplace_back(verify::kPatternNames[static_cast<int>(trial.recipe.pattern)]);
  finding.replay = verify::shell_command({"npuref", "check", std::string(op.name()), "--soc",
                                          std::string(to_string(soc)), "--replay", verify::to_string(tape)});
  return finding;
}

// Tiny cases run side by side. Larger ones run one at a time, so that the back ends' own threading is tested.
std::vector<Outcome> run_batch(const Operator& op, Soc soc, const std::vector<Property>& properties,
                               const std::vector<Choices>& cases) {
  std::vector<Outcome> outcomes(cases.size());
  const auto run_if = [&](verify::Size size, std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      Choices peek = cases[i];
      if (draw_size(peek) == size) outcomes[i] = run_case(op, soc, properties, cases[i]);
    }
  };
  parallel_for(std::ssize(cases), 4,
               [&](std::int64_t begin, std::int64_t end) { run_if(verify::Size::Tiny, begin, end); });
  run_if(verify::Size::Medium, 0, std::ssize(cases));
  return outcomes;
}

}  // namespace

verify::Result check_operator(const Operator& op, const CheckOptions& options) {
  constexpr std::size_t kBatch = 500;
  const auto start = std::chrono::steady_clock::now();
  const std::vector<Property> properties = properties_of(op);
  const std::int64_t total = options.replay ? 1 : options.cases;
  verify::Result result{.name = std::string(op.name())};
  std::map<std::string_view, std::int64_t> hits;
  std::map<std::size_t, Tape> failures;

  for (std::int64_t number = 0; number < total && failures.empty();) {
    std::vector<Choices> batch;
    for (; number < total && batch.size() < kBatch; ++number) {
      if (options.replay) {
        batch.emplace_back(*options.replay);
      } else if (options.shard.contains(number)) {
        batch.emplace_back(verify::Random(options.seed, op.name(), number));
      }
    }
    for (Outcome& outcome : run_batch(op, options.soc, properties, batch)) {
      for (const std::string_view edge : outcome.edges) ++hits[edge];
      failures.merge(outcome.failures);
      ++result.cases;
    }
    if (options.progress) options.progress(op.name(), number, total);
  }

  for (const auto& [property, tape] : failures) {
    result.findings.push_back(shrunk_finding(op, options.soc, properties[property], tape));
  }
  for (const std::string_view edge : verify::all_edges(op)) {
    if (!options.replay) result.edges.push_back({std::string(edge), hits[edge]});
  }
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
}

}  // namespace npuref::properties
