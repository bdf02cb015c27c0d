#include "npuref/properties/shapes/check_operator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "npuref/io/text.h"
#include "npuref/properties/shapes/baseline.h"
#include "npuref/properties/shapes/case_text.h"
#include "npuref/properties/shapes/general_judge.h"
#include "npuref/properties/shapes/golden_check.h"
#include "npuref/properties/shapes/search.h"
#include "npuref/properties/shapes/seeds.h"

namespace npuref::shape_check {
namespace {

std::vector<std::string> command_for(const cann::Program& program, const Options& options) {
  std::vector<std::string> command = options.command;
  command.insert(command.end(), {"--infer", program.file.string()});
  for (const std::filesystem::path& directory : options.include_dirs) {
    command.insert(command.end(), {"-I", std::filesystem::absolute(directory).string()});
  }
  if (options.soc) command.insert(command.end(), {"--soc", std::string(to_string(*options.soc))});
  if (options.strict) command.emplace_back("--strict");
  if (!options.since.revision.empty()) command.insert(command.end(), {"--since", options.since.revision});
  return command;
}

std::vector<Case> read_hints(const Interface& op, const Options& options) {
  std::vector<Case> cases;
  for (const std::string& hint : options.hints) {
    if (!is_meant_for(hint, op.name())) continue;
    cases.push_back(io::at_place("--hint", [&] { return parse_case(op, hint); }));
    cases.back().vouched = true;
  }
  return cases;
}

// Case files hold rows that are meant to be refused, and rows that only suit the kernel.
void disown_refused(Subject& subject, Seeds& seeds) {
  int refused = 0;
  for (Case& c : seeds.cases) {
    if (!c.vouched || subject.shapes(c).ending != Ending::kRefused) continue;
    c.disown();
    ++refused;
  }
  if (refused > 0) seeds.notes.push_back(fmt::format("the function refuses {} of those rows", refused));
}

void replay(Subject& subject, const Judge& judge, const std::string& text, Findings& findings,
            verify::Result& result) {
  const Case c = io::at_place("--replay", [&] { return parse_case(subject.op(), text); });
  subject.set_patient(true);
  for (Finding& fault : judge(c).faults) findings.add_as_is(c, std::move(fault));
  result.cases = 1;
  result.notes.push_back("the function gives " + outcome_text(subject.shapes(c)));
}

// Nothing if that revision does not have the operator.
std::optional<Interface> earlier_interface(const Running* earlier, const Interface& now, Soc soc) {
  if (earlier == nullptr) return std::nullopt;
  const cann::Catalog& catalog = earlier->callee.catalog();
  const auto same = std::ranges::find(catalog.registrations, now.name(), &cann::Registration::name);
  if (same == catalog.registrations.end() || !same->has_shape_function) return std::nullopt;
  return interface_of(catalog, *same, soc, now.known);
}

std::vector<std::string> notes_on(const Interface& op, const cann::Program& program) {
  std::vector<std::string> notes = {fmt::format("{}, as on {}", program.file.string(), op.soc)};
  if (!same_name(op.declared_as, op.name())) {
    notes.push_back(
        fmt::format("the definition is of {}; CANN will not pair it with a function registered as {}",
                    op.declared_as, op.name()));
  }
  if (!op.registration.has_dtype_function) notes.emplace_back("no dtype function is registered");
  notes.insert(notes.end(), program.notes.begin(), program.notes.end());
  return notes;
}

verify::Result check_on_one_chip(const Running& now, const Running* earlier,
                                 const cann::Registration& registration, const Options& options) {
  const cann::Program& program = now.program;
  cann::Callee& callee = now.callee;
  if (registration.names_missing_function && !program.unresolved.empty()) {
    throw Error("it registers a function that does not compile, or is defined nowhere in its repository:\n" +
                program.unresolved);
  }
  const Soc soc = options.soc.value_or(Soc::Any);
  const Operator* known = options.known(registration.name);
  std::optional<Interface> op = interface_of(callee.catalog(), registration, soc, known);
  if (!op) {
    throw Error(fmt::format("{0} has no signature: no {1}_def.cpp or {1}_proto.h declares it\n{2}",
                            registration.name, snake_case(registration.name),
                            fmt::join(program.failures, "\n")));
  }
  Subject subject(std::move(*op), callee);
  const Budget budget{options.cases, options.seed, options.shard};

  verify::Result result{.name = registration.name, .notes = notes_on(subject.op(), program)};
  const std::vector<Case> hints = read_hints(subject.op(), options);
  std::vector<Case> starts(hints.size());
  std::ranges::transform(hints, starts.begin(), &Case::whole);
  std::optional<GoldenCheck> golden;
  if (known == nullptr) {
    Seeds seeds = read_seeds(subject.op(), program.file);
    disown_refused(subject, seeds);
    starts.insert(starts.end(), seeds.cases.begin(), seeds.cases.end());
    if (options.replay.empty()) {
      result.notes.insert(result.notes.end(), seeds.notes.begin(), seeds.notes.end());
      result.unjudged = seeds.unused;
    }
    golden.emplace(subject.op(), program, options, starts);
  }
  std::optional<Baseline> baseline;
  if (std::optional<Interface> before = earlier_interface(earlier, subject.op(), soc)) {
    baseline.emplace(subject, std::move(*before), earlier->callee, golden ? &*golden : nullptr, options);
  } else if (!options.since.revision.empty()) {
    result.notes.push_back(
        fmt::format("{} has no function to compare it with, so every fault is new", options.since.revision));
  }
  const Judge judge = [&, alone = judge_for(subject, soc)](const Case& c) {
    Examination examination = golden ? golden->judge(subject, c) : alone(c);
    if (baseline) baseline->compare(c, examination);
    return examination;
  };
  Findings findings(subject, judge, [&](const Case& c, Finding& fault) {
    if (baseline) baseline->review(c, fault);
  });
  if (!options.replay.empty()) {
    replay(subject, judge, options.replay, findings, result);
  } else if (known != nullptr) {
    for (const Case& hint : starts) {
      if (!findings.examine(hint))
        throw Error("--hint: this is not a valid case within the chip's limits: " +
                    to_seen_text(subject.op(), hint));
    }
    search_known(subject, soc, budget, findings, result);
  } else {
    search_general(
        subject, program.literals, starts, budget, [&](const Case& c) { return findings.examine(c); },
        result);
    golden->search(subject, budget, findings);
    if (baseline) baseline->search(earlier->program, starts, budget, findings);
  }
  for (const Case& hint : hints) {
    if (hint.hiding() != Hiding::None && options.replay.empty()) findings.examine(hint);
  }
  std::vector<std::string> command = command_for(program, options);
  if (golden) {
    golden->report(result);
    std::ranges::move(golden->replay_words(), std::back_inserter(command));
  } else {
    result.basis = verify::Basis::KnownAnswer;
  }
  result.findings = findings.to_report(command);
  if (options.strict) result.make_strict();
  if (baseline) baseline->settle(result);
  // A dtype function or definition that was left out is part of the job left undone.
  result.error = fmt::format("{}", fmt::join(program.failures, "\n"));
  return result;
}

// Those after the definition's first that npuref has a name for.
std::vector<Soc> further_chips(const cann::Catalog& catalog, const std::string& op) {
  std::vector<Soc> chips;
  for (const cann::Definition& definition : catalog.definitions) {
    for (const Soc soc : {Soc::Ascend950, Soc::Ascend910B}) {
      const auto chip = std::ranges::find(definition.chips, to_string(soc), &cann::Chip::soc);
      if (definition.name == op && chip != definition.chips.end() && chip != definition.chips.begin())
        chips.push_back(soc);
    }
  }
  return chips;
}

// Adds the faults that only this chip shows.
void merge(verify::Result other, Soc soc, verify::Result& result) {
  result.notes.push_back(fmt::format("it asks which chip it is on, so {} cases were also tried as on {}",
                                     other.cases, to_string(soc)));
  result.cases = std::max(result.cases, other.cases);
  for (Finding& finding : other.findings) {
    const auto same = [&](const Finding& seen) {
      return seen.key == finding.key && seen.known == finding.known;
    };
    const auto seen = std::ranges::find_if(result.findings, same);
    if (seen != result.findings.end() && seen->severity <= finding.severity) continue;
    std::erase_if(result.findings, same);
    finding.message = fmt::format("on {}, {}", to_string(soc), finding.message);
    result.findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(result.findings, {}, &Finding::severity);
}

}  // namespace

Judge judge_for(Subject& subject, Soc soc) {
  if (subject.op().known == nullptr) return [&subject](const Case& c) { return judge_general(subject, c); };
  return [oracle = KnownJudge(subject, soc)](const Case& c) { return oracle.judge(c); };
}

bool is_meant_for(std::string_view case_text, std::string_view op) {
  const std::string_view named = operator_named_in(case_text);
  return named.empty() || same_name(named, op);
}

verify::Result check_operator(const Running& now, const Running* earlier,
                              const cann::Registration& registration, const Options& options) {
  verify::Result result = check_on_one_chip(now, earlier, registration, options);
  const bool asks_chip = now.program.asks_chip || (earlier != nullptr && earlier->program.asks_chip);
  if (!asks_chip || options.soc || !options.replay.empty() || options.known(registration.name) != nullptr)
    return result;
  for (const Soc soc : further_chips(now.callee.catalog(), registration.name)) {
    Options on_chip = options;
    on_chip.soc = soc;
    on_chip.hints.clear();  // They are known to be valid only on the first chip.
    merge(check_on_one_chip(now, earlier, registration, on_chip), soc, result);
  }
  return result;
}

}  // namespace npuref::shape_check
