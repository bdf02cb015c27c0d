#include "npuref/properties/check.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "npuref/cases/shrink.h"
#include "npuref/core/parallel.h"
#include "npuref/properties/property.h"

namespace npuref::properties {
namespace {

using cases::Choices;
using cases::Property;
using cases::Tape;

// A failing tape, and the property that it was tried on.
struct Lead {
  const Property* property;
  Tape tape;
};

struct Outcome {
  std::vector<std::string_view> edges;
  std::map<std::string, Lead> failures;  // by the name of what failed
};

Outcome run_case(const Operator& op, Soc soc, const std::vector<Property>& properties, Choices choices) {
  Outcome outcome;
  try {
    const cases::Trial trial = draw_trial(op, soc, choices);
    outcome.edges = cases::edges_of(trial.recipe);
    for (const Property& property : properties) {
      // Each property goes on from the same point, so that one tape replays any of them.
      Choices own = choices;
      if (violation_of(property, trial, own)) outcome.failures[property.name] = {&property, own.recorded()};
      // A kernel would write past outputs of the wrong size.
      if (outcome.failures.contains("shape_matches") || outcome.failures.contains("dtype_matches")) break;
    }
  } catch (const verify::Failure& failure) {
    outcome.failures[failure.finding().property] = {&properties.front(), choices.recorded()};
  }
  return outcome;
}

verify::Finding shrunk_finding(const Operator& op, const CheckOptions& options, const std::string& name,
                               const Lead& lead) {
  const Soc soc = options.soc;
  const Tape tape = cases::shrink(lead.tape, [&](Choices& choices) {
    const std::optional<verify::Finding> found = violation_of(*lead.property, op, soc, choices);
    return found && found->property == name;
  });
  Choices choices(tape);
  verify::Finding finding =
      violation_of(*lead.property, op, soc, choices)
          .value_or(verify::Finding{.property = name, .message = "failed once, but not again"});
  std::vector<std::string> words = options.command;
  words.insert(words.end(),
               {op.name(), "--soc", std::string(to_string(soc)), "--replay", cases::to_string(tape)});
  finding.replay = verify::shell_command(words);
  return finding;
}

// Tiny cases run side by side. Larger ones run one at a time, so that the back ends' own threading is tested.
std::vector<Outcome> run_batch(const Operator& op, Soc soc, const std::vector<Property>& properties,
                               const std::vector<Choices>& batch) {
  std::vector<Outcome> outcomes(batch.size());
  const auto run_if = [&](cases::Size size, std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      Choices peek = batch[i];
      if (draw_size(peek) == size) outcomes[i] = run_case(op, soc, properties, batch[i]);
    }
  };
  parallel_for(std::ssize(batch), 4,
               [&](std::int64_t begin, std::int64_t end) { run_if(cases::Size::Tiny, begin, end); });
  run_if(cases::Size::Medium, 0, std::ssize(batch));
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
  std::map<std::string, Lead> failures;

  for (std::int64_t number = 0; number < total && failures.empty();) {
    std::vector<Choices> batch;
    for (; number < total && batch.size() < kBatch; ++number) {
      if (options.replay) {
        batch.emplace_back(*options.replay);
      } else if (options.shard.contains(number)) {
        batch.emplace_back(cases::Random(options.seed, op.name(), number));
      }
    }
    for (Outcome& outcome : run_batch(op, options.soc, properties, batch)) {
      for (const std::string_view edge : outcome.edges) ++hits[edge];
      failures.merge(outcome.failures);
      ++result.cases;
    }
    if (options.progress) options.progress(op.name(), number, total);
  }

  for (const auto& [name, lead] : failures)
    result.findings.push_back(shrunk_finding(op, options, name, lead));
  for (const std::string_view edge : cases::all_edges(op)) {
    if (!options.replay) result.edges.push_back({std::string(edge), hits[edge]});
  }
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
}

}  // namespace npuref::properties
