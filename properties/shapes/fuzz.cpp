// The entry point of the programs that npuref_add_shape_fuzzer makes. The user's code runs in this process,
// where libFuzzer sees its coverage, so any crash ends the run, whether the input was valid or not.
#include <fmt/format.h>

#include <cstdlib>
#include <deque>

#include "npuref/cann/host/host.h"
#include "npuref/cases/recipe.h"
#include "npuref/core/error.h"
#include "npuref/properties/shapes/case_text.h"
#include "npuref/properties/shapes/check_operator.h"
#include "npuref/properties/shapes/findings.h"
#include "npuref/properties/shapes/known_judge.h"
#include "npuref/properties/shapes/mutator.h"
#include "npuref/report/render.h"

extern "C" __attribute__((weak)) void __sanitizer_set_death_callback(void (*callback)());

namespace npuref::shape_check {
namespace {

constexpr std::uint32_t kMostMutations = 16;

class InProcess : public cann::Callee {
 public:
  const cann::Catalog& catalog() const override { return cann::catalog(); }
  Answer call(const cann::Query& query) override { return cann::invoke(query); }
  std::string locate(std::span<const cann::CodeAddress> /*addresses*/) override { return ""; }
};

struct Target {
  Subject subject;
  cann::Literals literals;
};

// What is being tried, for the sanitizers' last words.
const Target* current_target = nullptr;
Case current_case;

std::vector<std::string> check_command(const Target& target) {
  return {"npuref", "check", "--infer", target.subject.op().registration.file};
}

void print_current_case() {
  if (current_target == nullptr) return;
  std::vector<std::string> command = check_command(*current_target);
  command.insert(command.end(), {"--replay", to_replay_text(current_target->subject.op(), current_case)});
  fmt::print(stderr, "replay: {}\n", verify::shell_command(command));
}

std::deque<Target> find_targets() {
  static InProcess callee;
  std::deque<Target> targets;
  for (const cann::Registration& registration : callee.catalog().registrations) {
    if (!registration.has_shape_function) continue;
    std::optional<Interface> op =
        interface_of(callee.catalog(), registration, Soc::Any, Options().known(registration.name));
    if (!op) throw Error(registration.name + " has no signature; add its *_def.cpp to the fuzzer's sources");
    Target& target = targets.emplace_back(Subject(std::move(*op), callee));
    if (std::filesystem::exists(registration.file))
      cann::collect_literals(cann::read_source(registration.file), target.literals);
  }
  if (targets.empty()) throw Error("the fuzzer's sources register no shape function");
  if (__sanitizer_set_death_callback != nullptr) __sanitizer_set_death_callback(print_current_case);
  return targets;
}

void require_no_error(Target& target, const Judge& judge, const Case& c) {
  current_target = &target;
  current_case = c;
  for (Finding& fault : judge(c).faults) {
    if (fault.severity != Severity::Error) continue;
    Findings findings(target.subject, judge);
    findings.add_as_is(c, std::move(fault));
    current_target = nullptr;
    throw Error(report::to_text(verify::Result{.name = target.subject.op().name(),
                                               .cases = 1,
                                               .findings = findings.to_report(check_command(target))}));
  }
}

void fuzz(Target& target, cases::Choices& choices) {
  Subject& subject = target.subject;
  const Judge judge = judge_for(subject, Soc::Any);
  Case c;
  if (const Operator* known = subject.op().known) {
    const cases::Envelope envelope{choices.pick_from(known->signature.chips),
                                   choices.pick({cases::Size::Tiny, cases::Size::Large})};
    c = KnownJudge(subject, Soc::Any).to_case(cases::draw_recipe(*known, choices, envelope).call);
  } else {
    Mutator mutator(subject.op(), target.literals, choices);
    c = mutator.fresh();
    for (std::uint32_t steps = choices.below(kMostMutations); steps > 0; --steps) mutator.mutate(c, {});
  }
  require_no_error(target, judge, c);
  require_no_error(target, judge, hide_some(subject.op(), choices, c));
}

}  // namespace
}  // namespace npuref::shape_check

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    static auto targets = npuref::shape_check::find_targets();
    npuref::cases::Choices choices(std::span(data, size));
    npuref::shape_check::fuzz(targets[choices.below(targets.size())], choices);
  } catch (const std::exception& finding) {
    fmt::print(stderr, "{}\n", finding.what());
    std::abort();
  }
  return 0;
}
