#include "npuref/properties/ports/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "npuref/cases/shrink.h"
#include "npuref/io/process.h"
#include "npuref/judge/causes.h"
#include "npuref/properties/ports/contract.h"
#include "npuref/properties/ports/state.h"

namespace npuref::port {
namespace {

using Source = Observation::Source;
using verify::Fault;
using verify::kWrongValues;

constexpr std::size_t kMostTraced = 8;  // faults; a port with more is mended in several rounds anyway
constexpr std::uint32_t kFreshTrials = 4;
// A fault that shows in this many second calls of a shape, and in no first call, is no chance.
constexpr std::size_t kSecondCalls = 5;

bool has_passed(io::Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

// The most evidence that one of the fault's outputs gives for the cause; -1 if it fits none of them.
int evidence_for(const std::string& cause, const Fault& fault, const Outcome& outcome) {
  int evidence = -1;
  for (const verify::OutputSymptoms& output : outcome.result.symptoms->wrong) {
    for (const verify::Match& match : output.matches) {
      if (match.cause == cause && std::ranges::count(fault.outputs, output.name) > 0)
        evidence = std::max(evidence, match.evidence);
    }
  }
  return evidence;
}

// Whether one of the fault's outputs is wrong, and has that look if one is given.
bool spoils(const Fault& fault, const Outcome& outcome, verify::Look look = verify::Look::Nothing) {
  return outcome.error_of(fault.kind) != nullptr &&
         (fault.outputs.empty() ||
          std::ranges::any_of(outcome.result.symptoms->wrong, [&](const auto& output) {
            return std::ranges::count(fault.outputs, output.name) > 0 &&
                   (look == verify::Look::Nothing || output.look == look);
          }));
}

class Diagnostician {
 public:
  Diagnostician(Caller& caller, std::vector<Observation> observations)
      : caller_(caller), observations_(std::move(observations)) {}

  // By the survey's evidence alone.
  std::vector<Fault> faults() const {
    std::vector<verify::Result> results;
    results.reserve(observations_.size());
    for (const Observation& observation : observations_) results.push_back(observation.outcome.result);
    return verify::group_by_fault(results);
  }

  // A saved case stands for its fault, so that every run does not save another. Else one that can shrink.
  std::size_t example_of(const Fault& fault) const {
    return std::ranges::min(fault.cases, {}, [&](std::size_t i) {
      const Observation& seen = observations_[i];
      if (fault.kind == kState && seen.source != Source::File)
        return seen.outcome.earlier.empty() ? 3 : seen.source == Source::NewData ? 1 : 2;
      return seen.source == Source::File                                      ? 0
             : seen.source == Source::Suite || seen.source == Source::NewData ? 1
                                                                              : 2;
    });
  }

  // Corrects the observations where more calls show that earlier ones are to blame.
  void reconsider() {
    const std::vector<Fault> found = faults();
    for (const Fault& fault : std::span(found).first(std::min(found.size(), kMostTraced))) {
      Observation& example = observations_[example_of(fault)];
      const bool is_plain = example.outcome.step.manner == Manner::Plain && example.source != Source::Huge;
      if (fault.kind == "hang" || !is_plain || example.source == Source::File) continue;
      if (example.outcome.error_of(fault.kind) == nullptr) continue;  // blamed on state since
      const std::optional<Step> control = control_for(example.outcome);
      example.outcome = trace_state(caller_, example.outcome, fault.kind, control ? &*control : nullptr);
      if (example.outcome.error_of(kState) != nullptr) {
        for (const std::size_t i : fault.cases) blame_on_state(observations_[i].outcome);
      } else if (fault.kind == kWrongValues && !example.outcome.result.symptoms->causes_tried) {
        seek_causes(example.outcome);
      }
    }
    if (!caller_.callee().stop) blame_second_calls();
  }

  Diagnosis start(const Fault& fault) const {
    const Observation& first = observations_[example_of(fault)];
    return {fault, first, first.outcome};
  }

  // Keeps the causes that also predict the port's errors on data that played no part in choosing them.
  void confirm_causes(Diagnosis& diagnosis) {
    Fault& fault = diagnosis.fault;
    const Outcome& first = diagnosis.first.outcome;
    std::erase_if(fault.causes,
                  [&](const std::string& cause) { return evidence_for(cause, fault, first) < 0; });
    if (fault.causes.empty()) return;
    std::vector<Outcome> fresh;
    for (std::uint32_t turn = 1; turn <= kFreshTrials; ++turn) {
      Step step = first.step.with_other_data(kFreshTrials + turn);
      const cases::Recipe normal{step.recipe.call, cases::Pattern::Normal, step.recipe.data_seed};
      const bool is_allowed =
          !diagnosis.first.origin || diagnosis.first.origin->envelope.domain.contains(normal);
      if (is_allowed && (turn % 2 == 0 || step.recipe.pattern == cases::Pattern::Ones)) step.recipe = normal;
      Outcome outcome = caller_.call(step, fault.causes).outcome;
      if (outcome.passed() && !fault.in_places) {
        std::erase_if(fault.causes, [&](const std::string& cause) {
          return std::ranges::count(outcome.result.symptoms->too_wide, cause) > 0;
        });
      }
      if (spoils(fault, outcome)) fresh.push_back(std::move(outcome));
    }
    std::erase_if(fault.causes, [&](const std::string& cause) {
      // A fault that needs rare data may not show again; the other cases are then the fresh data.
      if (fresh.empty()) return fault.cases.size() < 2;
      const auto predicted =
          std::ranges::count_if(fresh, [&](const Outcome& o) { return evidence_for(cause, fault, o) >= 0; });
      return predicted * 4 < std::ssize(fresh) * 3;
    });
  }

  void shrink(Diagnosis& diagnosis, bool has_rivals, io::Deadline deadline) {
    const Observation& first = diagnosis.first;
    const bool is_generated = first.source == Source::Suite || first.source == Source::NewData;
    const bool follows_its_twin =
        first.outcome.earlier.size() == 1 && first.outcome.earlier[0].has_shapes_of(first.outcome.step);
    if (!is_generated || (diagnosis.fault.kind == kState && !follows_its_twin)) return;
    std::map<std::string, bool> tried = {{Step{first.origin->recipe}.identity(), true}};
    cases::shrink(first.origin->tape, [&](cases::Choices& choices) {
      if (diagnosis.ran_out_of_time = has_passed(deadline); diagnosis.ran_out_of_time) return false;
      const Step step{cases::draw_recipe(first.origin->recipe.call.op(), choices, first.origin->envelope)};
      const auto [entry, is_new] = tried.emplace(step.identity(), false);
      if (!is_new || step.size() > diagnosis.smallest.step.size()) return entry->second;
      std::optional<Outcome> outcome = try_as(diagnosis, step);
      if (!outcome || !keeps_explanation(diagnosis, *outcome)) return false;
      if (has_rivals && !meets_condition(diagnosis.fault, *outcome)) return false;
      // What the port did is kept, not asked for again: a flaky one might not repeat it.
      diagnosis.smallest = *std::move(outcome);
      return entry->second = true;
    });
    if (diagnosis.fault.kind == "hang" || diagnosis.smallest.position == first.outcome.position) return;
    if (diagnosis.fault.kind == kState) {
      const Outcome& smallest = diagnosis.smallest;
      if (caller_.callee().stop && !replay(caller_, smallest.earlier, smallest.step).outcome.failed())
        diagnosis.smallest = first.outcome;
      return;
    }
    // A port with state can fail a small case only because of what shrinking called before.
    if (!first.outcome.earlier.empty()) {
      diagnosis.smallest.earlier = first.outcome.earlier;
      if (replay(caller_, first.outcome.earlier, diagnosis.smallest.step)
              .outcome.error_of(diagnosis.fault.kind) == nullptr)
        diagnosis.smallest = first.outcome;
    } else if (caller_.callee().stop && !replay(caller_, {}, diagnosis.smallest.step).outcome.failed()) {
      diagnosis.smallest = first.outcome;
    }
  }

  // The smallest case may show that a threshold is lower than any case of the suite did.
  void sharpen_condition(Diagnosis& diagnosis) const {
    const verify::Traits smallest = traits_with_data(diagnosis.smallest);
    if (diagnosis.smallest.position == diagnosis.first.outcome.position ||
        diagnosis.fault.contrast.holds(smallest))
      return;
    std::vector<const verify::Traits*> failing;
    std::vector<const verify::Traits*> passing;
    failing.reserve(diagnosis.fault.cases.size() + 1);
    for (const std::size_t i : diagnosis.fault.cases)
      failing.push_back(&observations_[i].outcome.result.symptoms->traits);
    failing.push_back(&smallest);
    for (const Observation& seen : observations_) {
      if (seen.outcome.passed() && seen.outcome.result.symptoms->has_values)
        passing.push_back(&seen.outcome.result.symptoms->traits);
    }
    diagnosis.fault.contrast = verify::contrast(failing, passing);
    --diagnosis.fault.contrast.failing;
  }

 private:
  // The smallest case that passed before this one, and has something to get wrong.
  std::optional<Step> control_for(const Outcome& failure) const {
    std::optional<Step> control;
    for (const Observation& seen : observations_) {
      const Outcome& outcome = seen.outcome;
      if (!outcome.passed() || outcome.position >= failure.position ||
          outcome.step.recipe.pattern != cases::Pattern::Normal)
        continue;
      if (outcome.step.size() > 0 && (!control || outcome.step.size() < control->size()))
        control = outcome.step;
    }
    return control;
  }

  static void blame_on_state(Outcome& outcome) {
    if (outcome.error_of(kState) == nullptr) outcome = with_state(outcome, {}, "as in another case");
  }

  // A cache keyed on shapes spoils every later call of a shape, whether or not a probe made that call.
  void blame_second_calls() {
    const bool has_state = std::ranges::any_of(
        observations_, [](const Observation& o) { return o.outcome.error_of(kState) != nullptr; });
    std::vector<std::pair<Outcome*, Step>> second;
    bool any_first = false;
    for (Observation& seen : observations_) {
      if (seen.outcome.error_of(kWrongValues) == nullptr) continue;
      const Step* twin = earlier_of_same_shapes(caller_, seen.outcome);
      any_first |= twin == nullptr;
      if (twin != nullptr) second.emplace_back(&seen.outcome, *twin);
    }
    // Tiny shapes recur by themselves, so only the probe's calls count here.
    const auto probed = std::ranges::count_if(
        observations_, [](const Observation& o) { return o.source == Source::NewData; });
    if (!has_state && (any_first || static_cast<std::size_t>(probed) < kSecondCalls ||
                       static_cast<std::size_t>(probed) * 2 < second.size()))
      return;
    for (const auto& [outcome, twin] : second)
      *outcome = with_state(*outcome, {twin}, "only later calls of the same shapes fail");
  }

  void seek_causes(Outcome& outcome) {
    const Outcome again = caller_.call(outcome.step, std::nullopt).outcome;
    if (again.error_of(kWrongValues) == nullptr) return;
    auto symptoms = std::make_shared<verify::Symptoms>(*again.result.symptoms);
    symptoms->traits = outcome.result.symptoms->traits;
    outcome.result.symptoms = std::move(symptoms);
  }

  // So that shrinking does not stray from one fault into another. Sizes are what it is there to change.
  static bool meets_condition(const Fault& fault, const Outcome& outcome) {
    const verify::Traits traits = traits_with_data(outcome);
    return std::ranges::all_of(fault.contrast.clauses, [&](const auto& clause) {
      return clause.is_threshold || clause.holds(traits);
    });
  }

  // Calls the port with `step` as it was called when the fault was found.
  std::optional<Outcome> try_as(const Diagnosis& diagnosis, const Step& step) {
    const Manner manner = diagnosis.first.outcome.step.manner;
    const bool has_new_data = diagnosis.first.source == Source::NewData;
    if (manner == Manner::Plain && diagnosis.fault.kind != kState)
      return caller_.call(has_new_data ? step.with_other_data(1) : step, diagnosis.fault.causes).outcome;
    const Answer right = caller_.call(step);
    if (!right.outcome.passed()) return std::nullopt;
    return has_new_data ? probe_new_data(caller_, right) : probe_manner(caller_, right, manner);
  }

  static bool keeps_explanation(const Diagnosis& diagnosis, const Outcome& outcome) {
    const Fault& fault = diagnosis.fault;
    const Outcome& first = diagnosis.first.outcome;
    // One wrong element has no look, yet it is what a threshold in a dim comes down to.
    const bool is_single = fault.look == verify::Look::Constant &&
                           std::ranges::count(outcome.result.outputs, 1, &verify::OutputReport::wrong) > 0;
    const bool keeps_look = fault.causes.empty() && !is_single && spoils(fault, first, fault.look);
    return spoils(fault, outcome, keeps_look ? fault.look : verify::Look::Nothing) &&
           std::ranges::all_of(fault.causes, [&](const std::string& cause) {
             return evidence_for(cause, fault, outcome) >=
                    std::min(evidence_for(cause, fault, first), verify::kConvincing);
           });
  }

  Caller& caller_;
  std::vector<Observation> observations_;
};

}  // namespace

std::vector<Diagnosis> diagnose(Caller& caller, std::vector<Observation> observations, double shrink_seconds,
                                std::vector<std::string>& notes) {
  Diagnostician doctor(caller, std::move(observations));
  bool is_available = true;
  const auto while_available = [&](const auto& work) {
    try {
      if (is_available) work();
    } catch (const Error& error) {
      is_available = false;
      notes.push_back(fmt::format("the study of the failures was cut short: {}", error.what()));
    }
  };
  while_available([&] { doctor.reconsider(); });
  std::vector<Diagnosis> diagnoses;
  for (const Fault& fault : doctor.faults()) diagnoses.push_back(doctor.start(fault));
  const std::size_t traced = std::min(diagnoses.size(), kMostTraced);
  for (std::size_t i = 0; i < diagnoses.size(); ++i) {
    Diagnosis& diagnosis = diagnoses[i];
    if (i < traced) while_available([&] { doctor.confirm_causes(diagnosis); });
    if (i >= traced || !is_available) diagnosis.fault.causes.clear();
    if (i >= traced) continue;
    while_available([&] {
      doctor.shrink(diagnosis, traced > 1,
                    io::seconds_from_now(shrink_seconds / static_cast<double>(traced)));
    });
    doctor.sharpen_condition(diagnosis);
  }
  return diagnoses;
}

}  // namespace npuref::port
