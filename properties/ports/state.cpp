#include "npuref/properties/ports/state.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/judge/faults.h"
#include "npuref/judge/judge.h"

namespace npuref::port {
namespace {

using verify::Finding;
using Steps = std::vector<Step>;

constexpr std::int64_t kMostSavedElements = 1 << 24;
constexpr int kMostRestarts = 24;

bool accepts(const Call& call, const NamedTensors& outputs) {
  try {
    return verify::judge(call, outputs).passed();
  } catch (const Error&) {
    return false;  // parts of two calls need not make a valid one
  }
}

// The last `count` calls before `position`, without those that would make the saved failure too large.
Steps calls_before(const Caller& caller, std::size_t position, std::size_t count) {
  Steps steps;
  std::int64_t room = kMostSavedElements;
  for (std::size_t i = position; i-- > position - std::min(position, count);) {
    const Step& step = caller.history()[i];
    if (step.size() > room) continue;
    room -= step.size();
    steps.push_back(step);
  }
  std::ranges::reverse(steps);
  return steps;
}

void add_detail(Outcome& outcome, const std::string& detail) {
  for (Finding& finding : outcome.result.findings) finding.details.push_back(detail);
}

class Tracer {
 public:
  Tracer(Caller& caller, Outcome outcome, const std::string& kind)
      : caller_(caller), outcome_(std::move(outcome)), kind_(kind) {}

  // A port with a process of its own can be tried from a clean start, which settles the matter.
  Outcome by_restarting() && {
    if (fails_after({}) || fails_after({})) return std::move(outcome_);
    std::vector<Steps> guesses = {outcome_.earlier, calls_before(caller_, outcome_.position, 1)};
    if (const Step* twin = earlier_of_same_shapes(caller_, outcome_)) guesses.push_back({*twin});
    if (outcome_.position > 1) {
      guesses.push_back({caller_.history().front()});
      guesses.push_back(calls_before(caller_, outcome_.position, outcome_.position));
    }
    for (const Steps& guess : guesses) {
      if (!guess.empty() && fails_after(guess) && fails_after(guess))
        return with_state(outcome_, fewest(guess), "the call passes in a clean process");
    }
    return unrepeated();
  }

  // Otherwise only a change in the port's behaviour can show its state.
  Outcome in_this_process(const Step* control) && {
    const Answer again = caller_.call(outcome_.step);
    if (!shows_fault(again)) {
      const Steps previous = calls_before(caller_, outcome_.position, 1);
      if (previous.empty() || !fails_after(previous) || !fails_after(previous)) return unrepeated();
      return with_state(outcome_, previous, "the call passes after other calls");
    }
    if (control != nullptr) {
      if (shows_fault(caller_.call(*control))) {
        return with_state(outcome_, calls_before(caller_, outcome_.position, outcome_.position),
                          "a call that passed earlier now fails too");
      }
      if (!identical(caller_.call(outcome_.step).outputs, again.outputs)) {
        outcome_.earlier = calls_before(caller_, outcome_.position, 2);
        add_detail(
            outcome_,
            "the wrong values change from call to call, as with unwritten memory, kept state or a race");
        return std::move(outcome_);
      }
    }
    keep_call_with_its_attributes(again);
    return std::move(outcome_);
  }

 private:
  bool fails_after(const Steps& earlier) {
    ++restarts_;
    return shows_fault(replay(caller_, earlier, outcome_.step));
  }

  // What was blamed on state shows in a plain call as whatever it was before.
  bool shows_fault(const Answer& answer) const {
    return kind_ == kState ? answer.outcome.failed() : answer.outcome.error_of(kind_) != nullptr;
  }

  // Drops ever shorter runs of the calls while the fault stays.
  Steps fewest(Steps steps) {
    for (std::size_t run = steps.size() / 2; run > 0; run /= 2) {
      for (std::size_t start = 0;
           start + run <= steps.size() && steps.size() > run && restarts_ < kMostRestarts;) {
        Steps fewer = steps;
        fewer.erase(fewer.begin() + start, fewer.begin() + start + run);
        if (fails_after(fewer)) {
          steps = std::move(fewer);
        } else {
          start += run;
        }
      }
    }
    return steps;
  }

  Outcome unrepeated() {
    outcome_.earlier = calls_before(caller_, outcome_.position, outcome_.position);
    add_detail(
        outcome_,
        "the same call passed when it was tried again: look for a race, unwritten memory or kept state");
    return std::move(outcome_);
  }

  // A kernel cache whose key lacks an attribute looks, within one process, just like an attribute that is
  // ignored. In a clean process it needs the call that filled the cache.
  void keep_call_with_its_attributes(const Answer& wrong) {
    if (kind_ != verify::kWrongValues || outcome_.position == 0) return;
    const Signature& signature = wrong.call.signature();
    for (const Step* source : {earlier_of_same_shapes(caller_, outcome_), &caller_.history().front()}) {
      for (std::size_t i = 0; source != nullptr && i < signature.attributes.size(); ++i) {
        const Attribute& value = source->recipe.call.attribute(i);
        if (value == wrong.call.attribute(i) ||
            !accepts(Call(wrong.call).set_attribute(i, value), wrong.outputs))
          continue;
        outcome_.earlier = {*source};
        return add_detail(outcome_, fmt::format("the result is right for {}={}, as an earlier call had it",
                                                signature.attributes[i].name, npuref::to_string(value)));
      }
    }
  }

  Caller& caller_;
  Outcome outcome_;
  const std::string& kind_;
  int restarts_ = 0;
};

}  // namespace

Outcome blamed_on(Outcome outcome, std::string property, std::string message) {
  std::vector<Finding>& findings = outcome.result.findings;
  // Damage to memory is a fault of its own.
  const auto behind = std::ranges::stable_partition(findings, [](const Finding& finding) {
    return finding.severity != verify::Severity::Error || finding.property == "input_changed" ||
           finding.property == "out_of_bounds";
  });
  if (behind.empty()) return outcome;
  Finding blame = behind.front();
  std::erase_if(blame.details, [](const std::string& line) {
    return line.starts_with("likely cause") || line.starts_with("TTK");
  });
  blame.details.insert(blame.details.begin(), blame.message);
  blame.property = std::move(property);
  blame.message = std::move(message);
  findings.erase(behind.begin(), behind.end());
  findings.insert(findings.begin(), std::move(blame));
  for (verify::OutputReport& output : outcome.result.outputs) output.likely_cause.clear();
  return outcome;
}

Outcome with_state(Outcome outcome, std::vector<Step> earlier, std::string_view evidence) {
  outcome.earlier = std::move(earlier);
  if (outcome.error_of(kState) != nullptr) return outcome;
  return blamed_on(
      std::move(outcome), std::string(kState),
      fmt::format("the port keeps state between calls, or reads memory that it did not write: {}", evidence));
}

std::string stale_part(const Answer& first, const Answer& second) {
  // With other data, two calls can share a result by chance.
  const cases::Pattern pattern = first.outcome.step.recipe.pattern;
  if (pattern != cases::Pattern::Normal && pattern != cases::Pattern::Positive) return {};
  if (identical(first.outputs, second.outputs))
    return "it returns the result of an earlier call of the same shapes";
  if (second.outcome.error_of(verify::kWrongValues) == nullptr) return {};
  for (std::size_t position = 0; const InputSpec& input : first.call.signature().inputs) {
    Call mixed = second.call;
    mixed.list(position) = first.call.list(position);
    if (!mixed.list(position++).empty() && accepts(mixed, second.outputs))
      return fmt::format("it uses the {} of an earlier call of the same shapes", input.name);
  }
  return {};
}

const Step* earlier_of_same_shapes(const Caller& caller, const Outcome& outcome) {
  const auto before = std::span(caller.history()).first(outcome.position);
  const auto twin = std::ranges::find_if(before, [&](const Step& step) {
    return step.manner == Manner::Plain && step.has_shapes_of(outcome.step) &&
           step.identity() != outcome.step.identity();
  });
  return twin == before.end() ? nullptr : &*twin;
}

Outcome trace_state(Caller& caller, Outcome outcome, const std::string& kind, const Step* control) {
  Tracer tracer(caller, std::move(outcome), kind);
  return caller.callee().stop ? std::move(tracer).by_restarting()
                              : std::move(tracer).in_this_process(control);
}

Answer replay(Caller& caller, std::span<const Step> earlier, const Step& last, const Suspects& suspects) {
  caller.stop();
  for (const Step& step : earlier) caller.call(step);
  return caller.call(last, suspects);
}

}  // namespace npuref::port
