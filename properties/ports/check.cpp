#include "npuref/properties/port.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "npuref/judge/sources.h"
#include "npuref/properties/ports/diagnosis.h"
#include "npuref/properties/ports/saved.h"
#include "npuref/runtime/operators.h"

namespace npuref::properties {
namespace {

using port::Diagnosis;
using Source = port::Observation::Source;
using verify::Finding;
using verify::Result;

constexpr std::int64_t kSmallCase = 1 << 16;  // input elements
constexpr std::string_view kCause = "likely cause: ";
constexpr std::string_view kPattern = "pattern: ";

// The outcome's errors that belong to the fault, as one finding.
Finding finding_of(const verify::Fault& fault, const Result& outcome) {
  std::vector<Finding> own = outcome.findings;
  std::erase_if(own, [&](const Finding& finding) {
    const bool is_elsewhere =
        !fault.outputs.empty() && std::ranges::none_of(fault.outputs, [&](const std::string& name) {
          return finding.message.starts_with(name + " ") || finding.message.starts_with(name + ":");
        });
    return verify::kind_of(finding) != fault.kind || is_elsewhere;
  });
  std::ranges::stable_sort(own, {}, &Finding::severity);
  Finding finding = own.front();
  for (const Finding& other : std::span(own).subspan(1)) {
    finding.details.push_back("also: " + other.message);
    for (const std::string& line : other.details) {
      if (line.starts_with(kPattern) || line.starts_with("behind ")) finding.details.push_back("  " + line);
    }
  }
  std::erase_if(finding.details, [](const std::string& line) { return line.starts_with(kCause); });
  return finding;
}

// Writes each fault into the result, and saves its case.
class Reporter {
 public:
  Reporter(Result& result, const PortOptions& options) : result_(result), options_(options) {}

  void add(const Diagnosis& diagnosis) {
    const verify::Fault& fault = diagnosis.fault;
    Result outcome = diagnosis.smallest.result;
    if (diagnosis.smallest.step.size() <= kSmallCase && fault.kind == verify::kWrongValues)
      verify::add_inputs_behind(outcome, diagnosis.smallest.step.call());
    Finding finding = finding_of(fault, outcome);
    const std::string cause = verify::cause_text(fault.causes, fault.in_places);
    if (!cause.empty()) finding.details.push_back(std::string(kCause) + cause);
    add_lost_patterns(finding, diagnosis);
    finding.details.push_back(fmt::format("seen in {} case{}{}{}", fault.cases.size(),
                                          fault.cases.size() == 1 ? "" : "s",
                                          fault.contrast.clauses.empty() ? "" : ", ", fault.contrast.text()));
    finding.replay = replay_of(diagnosis);
    result_.findings.insert(result_.findings.begin() + errors_++, std::move(finding));

    for (verify::OutputReport& output : outcome.outputs) {
      output.likely_cause = !output.passed && std::ranges::count(fault.outputs, output.name) > 0 ? cause : "";
      if (errors_ == 1 || !output.passed) result_.outputs.push_back(output);
    }
  }

  // Runs the generated cases again, up to that one.
  std::string rerun(std::int64_t cases, bool huge = false) const {
    std::vector<std::string> words = {"--seed", std::to_string(options_.seed), "--cases",
                                      std::to_string(cases)};
    if (huge) words.emplace_back("--huge");
    return command_with(words);
  }

 private:
  // A large case shows more than the smallest can.
  static void add_lost_patterns(Finding& finding, const Diagnosis& diagnosis) {
    if (diagnosis.smallest.position == diagnosis.first.outcome.position) return;
    for (const verify::OutputReport& output : diagnosis.first.outcome.result.outputs) {
      for (const std::string& pattern : output.patterns) {
        const bool is_kept = std::ranges::any_of(
            finding.details, [&](const std::string& line) { return line.ends_with(pattern); });
        if (is_kept || std::ranges::count(diagnosis.fault.outputs, output.name) == 0) continue;
        finding.details.push_back(
            fmt::format("before shrinking, in {} {}: {}", output.name, to_string(output.shape), pattern));
      }
    }
  }

  std::string command_with(const std::vector<std::string>& more) const {
    if (options_.command.empty()) return {};
    return verify::shell_command(options_.command) + " " + verify::shell_command(more);
  }

  std::string replay_of(const Diagnosis& diagnosis) {
    const auto& [first, source, origin, file] = diagnosis.first;
    if (source == Source::File) return command_with({"--replay", file.string()});
    if (source == Source::Huge) return rerun(options_.cases, true);
    const port::Outcome& smallest = diagnosis.smallest;
    result_.notes.push_back(fmt::format(
        "case {} failed; shrunk from {} input elements to {}{} ({})", origin->number, first.step.size(),
        smallest.step.size(), diagnosis.ran_out_of_time ? " when time ran out" : "",
        cases::kPatternNames[static_cast<std::size_t>(smallest.step.recipe.pattern)]));
    if (options_.failures.empty()) return rerun(origin->number + 1);
    try {
      const std::string saved = port::save(options_.failures, smallest).string();
      const std::size_t earlier = smallest.earlier.size();
      result_.notes.push_back(fmt::format(
          "saved as {}, which later runs try first{}", saved,
          earlier == 0 ? "" : fmt::format("; it holds {} earlier call{}", earlier, earlier == 1 ? "" : "s")));
      return command_with({"--replay", saved});
    } catch (const Error& error) {
      result_.notes.push_back(fmt::format("the case could not be saved: {}", error.what()));
      return rerun(origin->number + 1);
    }
  }

  Result& result_;
  const PortOptions& options_;
  std::ptrdiff_t errors_ = 0;  // which go before the warnings
};

}  // namespace

Result check_port(const Operator& op, const Callee& port, const PortOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  port::Caller caller(port, options.criterion);
  auto [observations, result] = port::survey(caller, op, options);
  result.name = op.name();
  Reporter reporter(result, options);
  for (Finding& warning : result.findings) {
    if (options.strict && options.only_case.empty()) warning.replay = reporter.rerun(options.cases);
  }
  for (const Diagnosis& diagnosis :
       port::diagnose(caller, std::move(observations), options.shrink_seconds, result.notes)) {
    reporter.add(diagnosis);
  }
  if (!options.keep_running) caller.stop();
  if (caller.bad_exit()) result.findings.push_back(*caller.bad_exit());
  if (options.strict) result.make_strict();
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return std::move(result);
}

Result check_port(std::string_view op, const Callee& port, const PortOptions& options) {
  return check_port(get_operator(op), port, options);
}

Result check_port(const Operator& op, const Port& port, const PortOptions& options) {
  return check_port(op, Callee{[&](Invocation& invocation) { return port(invocation.call); }}, options);
}

Result check_port(std::string_view op, const Port& port, const PortOptions& options) {
  return check_port(get_operator(op), port, options);
}

}  // namespace npuref::properties
