#include "npuref/properties/shapes/check_operator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/io/text.h"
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
  return command;
}

std::vector<Case> read_hints(const Interface& op, const Options& options) {
  std::vector<Case> cases;
  for (const std::string& hint : options.hints) {
    if (!is_meant_for(hint, op.name())) continue;
    cases.push_back(io::at_place("--hint", [&] { return parse_case(op, hint); }).whole());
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

// A search tells an unset output from one that only this case leaves unset; a replay takes its word for it.
void replay(Subject& subject, const Judge& judge, const std::string& text, Findings& findings,
            verify::Result& result) {
  const Case c = io::at_place("--replay", [&] { return parse_case(subject.op(), text); });
  subject.set_patient(true);
  Examination examination = judge(c);
  if (examination.faults.empty() && c.hiding() == Hiding::None && subject.op().known == nullptr) {
    examination.faults = unset_outputs(subject, c, {});
  }
  for (Finding& fault : examination.faults) findings.add_as_is(c, std::move(fault));
  result.cases = 1;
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

verify::Result check_operator(const cann::Program& program, cann::Callee& callee,
                              const cann::Registration& registration, const Options& options) {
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

  verify::Result result{.name = registration.name};
  result.notes.push_back(fmt::format("{}, as on {}", program.file.string(), subject.op().soc));
  if (!same_name(subject.op().declared_as, registration.name)) {
    result.notes.push_back(
        fmt::format("the definition is of {}; CANN will not pair it with a function registered as {}",
                    subject.op().declared_as, registration.name));
  }
  if (!registration.has_dtype_function) result.notes.emplace_back("no dtype function is registered");
  std::vector<Case> starts = read_hints(subject.op(), options);
  std::optional<GoldenCheck> golden;
  if (known == nullptr) {
    Seeds seeds = read_seeds(subject.op(), program.file);
    disown_refused(subject, seeds);
    starts.insert(starts.end(), seeds.cases.begin(), seeds.cases.end());
    if (options.replay.empty())
      result.notes.insert(result.notes.end(), seeds.notes.begin(), seeds.notes.end());
    golden.emplace(subject.op(), program, options, starts);
  }
  const Judge judge =
      golden ? [&](const Case& c) { return golden->judge(subject, c); } : judge_for(subject, soc);
  Findings findings(subject, judge);
  if (!options.replay.empty()) {
    replay(subject, judge, options.replay, findings, result);
  } else if (known != nullptr) {
    for (const Case& hint : starts) findings.examine(hint);
    search_known(subject, soc, budget, findings, result);
  } else {
    search_general(subject, program.literals, starts, budget, findings, result);
    golden->search(subject, budget, findings);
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
  // A dtype function or definition that was left out is part of the job left undone.
  result.error = fmt::format("{}", fmt::join(program.failures, "\n"));
  return result;
}

}  // namespace npuref::shape_check
