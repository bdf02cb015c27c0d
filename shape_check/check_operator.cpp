#include "npuref/shape_check/check_operator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/io/text.h"
#include "npuref/shape_check/case_text.h"
#include "npuref/shape_check/general_judge.h"
#include "npuref/shape_check/search.h"
#include "npuref/shape_check/seeds.h"

namespace npuref::shape_check {
namespace {

std::vector<std::string> command_for(const cann::Program& program, const Options& options) {
  std::vector<std::string> command = {"npuref", "check", "--infer", program.file.string()};
  for (const std::filesystem::path& directory : options.include_dirs) {
    command.insert(command.end(), {"-I", std::filesystem::absolute(directory).string()});
  }
  if (options.soc) command.insert(command.end(), {"--soc", std::string(to_string(*options.soc))});
  if (options.strict) command.emplace_back("--strict");
  return command;
}

Interface interface_of(const cann::Program& program, const cann::Catalog& catalog,
                       const cann::Registration& registration, const Operator* known, Soc soc) {
  if (known != nullptr) return known_interface(known->signature(), registration, soc);
  if (auto declared =
          declared_interface(catalog, registration, soc == Soc::Any ? "" : std::string(to_string(soc))))
    return *declared;
  throw Error(fmt::format("{} has no signature: no {}_def.cpp or {}_proto.h declares it{}{}",
                          registration.name, snake_case(registration.name), snake_case(registration.name),
                          program.failures.empty() ? "" : "\n", fmt::join(program.failures, "\n")));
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

// A search tells an unset output from one that only this case leaves unset; a replay takes its word for it.
void replay(Subject& subject, const Judge& judge, const std::string& text, Findings& findings,
            verify::Result& result) {
  const Case c = io::at_place("--replay", [&] { return parse_case(subject.op(), text); });
  subject.set_patient(true);
  Examination examination = judge(c);
  if (examination.valid && examination.faults.empty() && find_operator(subject.op().name()) == nullptr) {
    examination.faults = unset_outputs(subject, c, {});
  }
  for (Fault& fault : examination.faults) findings.add_as_is(c, std::move(fault));
  result.cases = 1;
}

}  // namespace

bool is_meant_for(std::string_view case_text, std::string_view op) {
  const std::string_view named = operator_named_in(case_text);
  return named.empty() || same_name(named, op);
}

verify::Result check_operator(const cann::Program& program, cann::Callee& callee,
                              const cann::Registration& registration, const Options& options) {
  const Soc soc = options.soc.value_or(Soc::Any);
  const Operator* known = find_operator(registration.name);
  Subject subject(interface_of(program, callee.catalog(), registration, known, soc), callee);
  std::optional<KnownJudge> oracle;
  if (known != nullptr) oracle.emplace(subject, *known, soc);
  const Judge judge = [&](const Case& c) { return oracle ? oracle->judge(c) : judge_general(subject, c); };
  Findings findings(subject, judge, oracle.has_value());
  const Budget budget{options.cases, options.seed, options.shard};

  verify::Result result{.name = registration.name};
  result.notes.push_back(fmt::format("{}, as on {}", program.file.string(), subject.op().soc));
  if (!registration.has_dtype_function) result.notes.emplace_back("no dtype function is registered");
  std::vector<Case> starts = read_hints(subject.op(), options);
  if (!options.replay.empty()) {
    replay(subject, judge, options.replay, findings, result);
  } else if (oracle) {
    for (const Case& hint : starts) findings.examine(hint);
    search_known(subject, *oracle, *known, soc, budget, findings, result);
  } else {
    const Seeds seeds = read_seeds(subject.op(), program.file);
    starts.insert(starts.end(), seeds.cases.begin(), seeds.cases.end());
    result.notes.insert(result.notes.end(), seeds.notes.begin(), seeds.notes.end());
    search_general(subject, program.literals, starts, budget, findings, result);
  }
  result.findings = findings.to_report(command_for(program, options), options.strict);
  // A dtype function or definition that was left out is part of the job left undone.
  result.error = fmt::format("{}", fmt::join(program.failures, "\n"));
  return result;
}

}  // namespace npuref::shape_check
