#include "npuref/properties/port.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "npuref/cases/shrink.h"
#include "npuref/cases/suite.h"
#include "npuref/io/case_file.h"
#include "npuref/io/output_file.h"
#include "npuref/io/text.h"
#include "npuref/properties/ports/staging.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"

namespace npuref::properties {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using verify::Finding;
using verify::Result;
using verify::Severity;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// What shrinking must preserve, so that a wrong value does not turn into some other crash. Empty for a pass.
std::string fault_kind(const Result& outcome) {
  const auto fault = std::ranges::find(outcome.findings, Severity::Error, &Finding::severity);
  if (fault == outcome.findings.end()) return {};
  return fault->property == "bias" ? "values" : fault->property;
}

// The same for equal cases, which many tapes can build.
std::string identity(const cases::Recipe& recipe) {
  return fmt::format("{} {} {}", fmt::join(to_arguments(recipe.call), " "), static_cast<int>(recipe.pattern),
                     recipe.data_seed);
}

class PortCheck {
 public:
  PortCheck(const Operator& op, const Callee& port, const PortOptions& options)
      : op_(op), port_(port), options_(options), soc_(options.soc.value_or(op.signature.default_chip())) {}

  Result run() && {
    const Clock::time_point start = Clock::now();
    result_.name = op_.name();
    try {
      if (!options_.only_case.empty()) {
        passes_file(options_.only_case);
      } else if (std::ranges::all_of(saved_files(),
                                     [&](const fs::path& file) { return passes_file(file); })) {
        try_generated();
      }
    } catch (const Error& error) {
      result_.error += error.what();
    }
    add_warnings();
    if (options_.strict) result_.make_strict();
    result_.seconds = seconds_since(start);
    return std::move(result_);
  }

 private:
  // The port's result on one case; with no case counted if it skips it.
  Result attempt(const Call& call) const {
    port::Staged staged(call, port::Manner::Plain);
    NamedTensors outputs;
    Result stopped{.cases = 1};
    try {
      outputs = port_.run(staged.invocation());
    } catch (const PortUnavailable&) {
      throw;
    } catch (const Unsupported& skip) {
      stopped = {.findings = {
                     {"skipped", Severity::Warning, true, fmt::format("not implemented: {}", skip.what())}}};
    } catch (const PortFailure& failure) {
      stopped.findings = {failure.finding()};
    } catch (const std::exception& error) {
      stopped.findings = {{.property = "crash", .message = fmt::format("the port threw: {}", error.what())}};
    }
    if (stopped.findings.empty()) return verify::compare("", call, outputs, {options_.criterion});
    verify::set_case(stopped.findings.front(), call);
    return stopped;
  }

  // Counts the outcome and says whether it is free of faults.
  bool record(const Result& outcome) {
    result_.cases += outcome.cases;
    if (!fault_kind(outcome).empty()) return false;
    std::map<std::string, const Finding*> kinds;
    for (const Finding& warning : outcome.findings) kinds.emplace(warning.property, &warning);
    for (const auto& [kind, warning] : kinds) ++warnings_.try_emplace(kind, *warning, 0).first->second.second;
    return true;
  }

  void add_warnings() {
    for (auto& [kind, first_and_count] : warnings_) {
      auto& [warning, count] = first_and_count;
      if (count > 1) warning.message += fmt::format(" (and the like in {} more cases)", count - 1);
      warning.case_text.clear();  // unshrunk, so too long to read
      result_.findings.push_back(warning);
    }
  }

  std::string replay_command(const std::vector<std::string>& more) const {
    if (options_.command.empty()) return {};
    return verify::shell_command(options_.command) + " " + verify::shell_command(more);
  }

  void report_fault(Result outcome, const std::string& replay) {
    for (Finding& finding : outcome.findings) finding.replay = replay;
    result_.findings = std::move(outcome.findings);
    result_.outputs = std::move(outcome.outputs);
    for (const Finding& finding : result_.findings) warnings_.erase(finding.property);
  }

  std::vector<fs::path> saved_files() const {
    std::vector<fs::path> files;
    std::error_code none_saved;
    for (const fs::path& file : fs::directory_iterator(options_.failures, none_saved)) {
      if (file.extension() == ".safetensors" && file.filename().string().starts_with(saved_prefix())) {
        files.push_back(file);
      }
    }
    std::ranges::sort(files);
    return files;
  }

  // With the chip in it, as one chip's cases may be beyond another.
  std::string saved_prefix() const { return fmt::format("{}_{}_", snake_case(op_.name()), to_string(soc_)); }

  bool passes_file(const fs::path& file) {
    const Call call = io::read_case(file, [&](std::string_view name) -> const Operator& {
                        if (!same_name(name, op_.name()))
                          throw Error(fmt::format("it is a case of {}, not of {}", name, op_.name()));
                        return op_;
                      }).call;
    io::at_place(file.string(), [&] { validate_for_run(call); });
    Result outcome = attempt(call);
    const bool passed = record(outcome);
    result_.notes.push_back(fmt::format("the saved case {} {}", file.string(),
                                        !passed             ? "fails"
                                        : outcome.cases > 0 ? "passes"
                                                            : "was skipped"));
    if (!passed) report_fault(std::move(outcome), replay_command({"--replay", file.string()}));
    return passed;
  }

  void try_generated() {
    result_.notes.push_back(fmt::format("cases for {}, from seed {}", to_string(soc_), options_.seed));
    std::map<std::string_view, std::int64_t> hits;
    cases::Suite suite(op_, soc_, options_.seed, options_.large);
    for (std::int64_t number = 0; number < options_.cases; ++number) {
      const cases::SuiteCase next = suite.next();
      if (!options_.shard.contains(number)) continue;
      if (options_.progress) options_.progress(op_.name(), number, options_.cases);
      Result outcome = attempt(cases::expand(next.recipe));
      if (!record(outcome)) return shrink_and_report(next, std::move(outcome));
      for (const std::string_view edge : cases::edges_of(next.recipe)) hits[edge] += outcome.cases;
    }
    for (const auto& [edge, count] : hits) result_.edges.push_back({std::string(edge), count});
  }

  void shrink_and_report(const cases::SuiteCase& failing, Result outcome) {
    const std::string kind = fault_kind(outcome);
    const Clock::time_point start = Clock::now();
    cases::Recipe smallest = failing.recipe;
    std::map<std::string, bool> tried = {{identity(smallest), true}};
    const auto fails = [&](cases::Choices& choices) {
      const cases::Recipe recipe = cases::draw_recipe(op_, choices, failing.envelope);
      const auto [entry, is_new] = tried.emplace(identity(recipe), false);
      if (!is_new || seconds_since(start) >= options_.shrink_seconds) return entry->second;
      if (input_elements(recipe.call) > input_elements(smallest.call)) return false;
      Result candidate = attempt(cases::expand(recipe));
      if (fault_kind(candidate) != kind) return false;
      // What the port did is kept, not asked for again: a flaky one might not repeat it.
      outcome = std::move(candidate);
      smallest = recipe;
      return entry->second = true;
    };
    try {
      cases::shrink(failing.tape, fails);
    } catch (const PortUnavailable& error) {
      result_.notes.push_back(fmt::format("shrinking was cut short: {}", error.what()));
    }
    result_.notes.push_back(
        fmt::format("case {} failed; shrunk from {} input elements to {}{} ({})", failing.number,
                    input_elements(failing.recipe.call), input_elements(smallest.call),
                    seconds_since(start) >= options_.shrink_seconds ? " when time ran out" : "",
                    cases::kPatternNames[static_cast<std::size_t>(smallest.pattern)]));
    report_fault(std::move(outcome), save(smallest, failing.number));
  }

  // Gives the command that replays the fault.
  std::string save(const cases::Recipe& recipe, std::int64_t number) {
    if (!options_.failures.empty()) {
      const std::uint64_t hash = cases::Random(0, identity(recipe), 0).next() >> 32;
      const fs::path file = options_.failures / fmt::format("{}{:08x}.safetensors", saved_prefix(), hash);
      try {
        const Call call = cases::expand(recipe);
        io::make_directories(options_.failures);
        io::write_case(file, call, npuref::run(call, Backend::Reference));
        result_.notes.push_back(fmt::format("saved as {}, which later runs try first", file.string()));
        return replay_command({"--replay", file.string()});
      } catch (const Error& error) {
        result_.notes.push_back(fmt::format("the case could not be saved: {}", error.what()));
      }
    }
    return replay_command({"--seed", std::to_string(options_.seed), "--cases", std::to_string(number + 1)});
  }

  const Operator& op_;
  const Callee& port_;
  const PortOptions& options_;
  Soc soc_;
  Result result_;
  std::map<std::string, std::pair<Finding, std::int64_t>>
      warnings_;  // by property: the first, and in how many cases
};

}  // namespace

Result check_port(const Operator& op, const Callee& port, const PortOptions& options) {
  return PortCheck(op, port, options).run();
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
