#include "npuref/properties/ports/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "npuref/properties/ports/contract.h"
#include "npuref/properties/ports/saved.h"
#include "npuref/properties/ports/state.h"

namespace npuref::port {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Source = Observation::Source;
using verify::Finding;
using verify::Unjudged;

// Once the verdict is FAIL, further cases only add detail, which is not worth any wait.
constexpr std::chrono::seconds kPatience{60};
constexpr int kMostHangs = 3;
constexpr int kMostFailures = 400;
// Causes are sought in every failing case up to this many input elements, and in a few larger ones.
constexpr std::int64_t kCheap = 1 << 16;
constexpr int kCostlyExplanations = 6;
constexpr std::size_t kReadableCase = 300;

class Surveyor {
 public:
  Surveyor(Caller& caller, const Operator& op, const properties::PortOptions& options)
      : caller_(caller),
        op_(op),
        options_(options),
        soc_(options.soc.value_or(op.signature.default_chip())),
        domain_(op, options.only),
        contract_(caller, domain_) {}

  Survey run() && {
    try {
      if (options_.only_case.empty()) {
        // Before any call of the port, so that an empty domain is refused at once.
        cases::Suite suite(op_, soc_, options_.seed, options_.large, domain_);
        for (const fs::path& file : saved_files(options_.failures, op_, soc_)) try_file(file);
        try_generated(suite);
      } else {
        try_file(options_.only_case);
      }
    } catch (const Error& error) {
      result().error = error.what();
    }
    for (Unjudged& gap : result().unjudged) gap.total = gap.unit == "element" ? elements_ : gap.total;
    for (auto& [property, warning] : warnings_) {
      Finding& finding = result().findings.emplace_back(warning.smallest);
      if (warning.count > 1)
        finding.message += fmt::format(" (and the like in {} more cases)", warning.count - 1);
      if (finding.case_text.size() > kReadableCase) finding.case_text.clear();
    }
    return std::move(survey_);
  }

 private:
  struct Warning {
    Finding smallest;
    std::int64_t size = 0;
    std::int64_t count = 0;
  };

  verify::Result& result() { return survey_.result; }

  void observe(Observation observation) {
    Outcome& outcome = observation.outcome;
    for (std::set<std::string> seen; const Finding& finding : outcome.result.findings) {
      if (outcome.failed() || !seen.insert(finding.property).second) continue;
      Warning& warning = warnings_[finding.property];
      if (warning.count++ == 0 || outcome.step.size() < warning.size)
        warning = {finding, outcome.step.size(), warning.count};
    }
    if (outcome.result.symptoms == nullptr || !(outcome.failed() || outcome.passed())) return;
    failures_ += outcome.failed() ? 1 : 0;
    hangs_ += outcome.error_of("hang") != nullptr ? 1 : 0;
    if (outcome.passed()) outcome.result = {.cases = 1, .symptoms = outcome.result.symptoms};
    if (observation.source != Source::File) {
      auto symptoms = std::make_shared<verify::Symptoms>(*outcome.result.symptoms);
      symptoms->traits = traits_with_data(outcome);
      outcome.result.symptoms = std::move(symptoms);
    }
    survey_.observations.push_back(std::move(observation));
  }

  // Says whether the case was judged. If it must be and was not, there can be no pass.
  bool count(const Outcome& outcome, std::string_view essential = {}) {
    const verify::Result& own = outcome.result;
    if (own.basis != verify::Basis::Unstated) result().basis = own.basis;
    if (outcome.failed() || outcome.passed()) {
      ++result().cases;
      for (const verify::OutputReport& output : own.outputs) elements_ += element_count(output.shape);
      for (const Unjudged& gap : own.unjudged) add(result().unjudged, gap);
      return true;
    }
    Unjudged gap = own.cases == 0
                       ? own.unjudged.front()
                       : Unjudged{"case", "with most values left open", 1, 0, "", Unjudged::Weight::Inherent};
    if (!essential.empty()) {
      gap.reason = fmt::format("{} and {}", essential, gap.reason);
      gap.weight = Unjudged::Weight::Essential;
    }
    add(result().unjudged, gap);
    return false;
  }

  void try_file(const fs::path& file) {
    const Saved saved = read_saved(file, op_);
    // A file does not say what kind of data it holds.
    const cases::Domain domain = domain_.yielding_to(cases::Domain::parse(op_, "@data=ones"));
    if (options_.only_case.empty() && !domain.contains(saved.step.recipe)) {
      return add(result().unjudged, {"case", "saved earlier and outside the domain", 1, 0, file.string(),
                                     Unjudged::Weight::Inherent});
    }
    if (const Soc chip = saved.step.recipe.call.soc(); chip != soc_)
      result().notes.push_back(
          fmt::format("{} is a case for {}, and is judged as one", file.string(), to_string(chip)));
    const Step plain{saved.step.recipe, true};
    const Answer answer = saved.earlier.empty() ? caller_.call(plain, std::nullopt)
                                                : replay(caller_, saved.earlier, plain, std::nullopt);
    Outcome outcome = answer.outcome;
    outcome.earlier = saved.earlier;
    const bool judged = count(outcome, "saved earlier");
    if (saved.shows_state && outcome.failed() && outcome.error_of("hang") == nullptr) {
      outcome = with_state(outcome, saved.earlier, "it fails after the calls that are saved with this one");
    } else if (const Manner manner = saved.step.manner; outcome.passed() && manner != Manner::Plain) {
      if (!is_possible(caller_.callee(), manner)) {
        add(result().unjudged,
            {"saved call", "in a manner that this port does not take", 1, 0, file.string()});
      } else if (std::optional<Outcome> probed = probe_manner(caller_, answer, manner)) {
        outcome = *std::move(probed);
      }
    }
    result().notes.push_back(fmt::format("the saved case {} {}", file.string(),
                                         outcome.failed() ? "fails"
                                         : judged         ? "passes"
                                                          : "was not judged"));
    observe({std::move(outcome), Source::File, std::nullopt, file});
  }

  bool try_case(const cases::SuiteCase& next) {
    const Clock::time_point start = Clock::now();
    const int failures_before = failures_;
    const Step step{next.recipe};
    const bool is_cheap = step.size() <= kCheap;
    const Answer answer =
        caller_.call(step, is_cheap || costly_ < kCostlyExplanations ? std::nullopt : kNoSuspects);
    costly_ += !is_cheap && answer.outcome.failed() ? 1 : 0;
    observe({answer.outcome, Source::Suite, next});
    for (Outcome& outcome : answer.outcome.passed() ? contract_.examine(answer) : std::vector<Outcome>{}) {
      const Source source = outcome.step.has_data                                    ? Source::Row
                            : outcome.step.recipe.data_seed != step.recipe.data_seed ? Source::NewData
                                                                                     : Source::Suite;
      observe({std::move(outcome), source, next});
    }
    if (failures_ > failures_before) spent_on_failures_ += Clock::now() - start;
    return count(answer.outcome);
  }

  bool has_seen_enough() const {
    return hangs_ >= kMostHangs || failures_ >= kMostFailures || spent_on_failures_ >= kPatience;
  }

  void try_generated(cases::Suite& suite) {
    result().notes.push_back(fmt::format("cases for {}, from seed {}{}",
                                         soc_ == Soc::Any ? "any chip" : to_string(soc_), options_.seed,
                                         options_.only.empty() ? "" : ", only " + domain_.text()));
    std::map<std::string_view, std::int64_t> hits;
    std::vector<cases::Pair> missed = suite.pairs();
    for (std::int64_t number = 0; number < options_.cases; ++number) {
      if (has_seen_enough()) {
        add(result().unjudged,
            {"case", "not run, after so many failures", options_.shard.contains(number) ? 1 : 0});
        continue;
      }
      const cases::SuiteCase next = suite.next();
      if (!options_.shard.contains(number)) continue;
      if (options_.progress) options_.progress(op_.name(), number, options_.cases);
      if (!try_case(next)) continue;
      for (const std::string_view edge : cases::edges_of(next.recipe)) ++hits[edge];
      result().pairs.covered +=
          std::erase_if(missed, [&](const cases::Pair& pair) { return pair.is_in(next.recipe); });
    }
    for (const std::string_view edge : cases::all_edges(op_))
      result().edges.push_back({std::string(edge), hits[edge]});
    for (const cases::Pair& pair : missed) result().pairs.missed.push_back(pair.text());
    if (options_.huge && options_.shard.contains(options_.cases) && !has_seen_enough()) try_huge(suite);
  }

  void try_huge(cases::Suite& suite) {
    const std::optional<cases::SuiteCase> huge = suite.next_huge();
    if (!huge) {
      return add(result().unjudged,
                 {"case", "past 2^31 elements, which the chip or the domain does not allow", 1, 0, "",
                  Unjudged::Weight::Inherent});
    }
    try {
      const Outcome outcome = caller_.call({huge->recipe}).outcome;
      if (count(outcome, "past 2^31 elements"))
        result().notes.push_back(fmt::format("the case of {} input elements {}", outcome.step.size(),
                                             outcome.failed() ? "fails" : "passes"));
      observe({outcome, Source::Huge, huge});
    } catch (const std::bad_alloc&) {
      throw Error("there is not enough memory for a case past 2^31 elements");
    }
  }

  Caller& caller_;
  const Operator& op_;
  const properties::PortOptions& options_;
  Soc soc_;
  cases::Domain domain_;
  Contract contract_;
  Survey survey_;
  std::map<std::string, Warning> warnings_;  // by property
  std::int64_t elements_ = 0;
  int failures_ = 0;
  int hangs_ = 0;
  int costly_ = 0;
  Clock::duration spent_on_failures_{};
};

}  // namespace

verify::Traits traits_with_data(const Outcome& outcome) {
  const std::string_view name = cases::kPatternNames[static_cast<std::size_t>(outcome.step.recipe.pattern)];
  verify::Traits traits = outcome.result.symptoms->traits;
  traits.push_back({verify::Trait::Kind::Word, std::string(verify::kKindOfData),
                    std::string(name.substr(name.find(' ') + 1))});
  return traits;
}

Survey survey(Caller& caller, const Operator& op, const properties::PortOptions& options) {
  return Surveyor(caller, op, options).run();
}

}  // namespace npuref::port
