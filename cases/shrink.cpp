#include "npuref/cases/shrink.h"

#include <rapidcheck.h>

#include <algorithm>
#include <set>

#include "npuref/cases/tapes.h"

namespace npuref::cases {
namespace {

// A tape reads as zeros past its end.
Tape trimmed(Tape tape) {
  while (!tape.empty() && tape.back() == 0) tape.pop_back();
  return tape;
}

bool is_simpler(const Tape& a, const Tape& b) { return a.size() != b.size() ? a.size() < b.size() : a < b; }

enum Edit {
  kCut,
  kZeroPair,
  kZero,
  kOne,
  kHalve,
  kDelete3,
  kDelete2,
  kDelete1,
  kReduce,
  kDecrement,
  kEditCount
};

Tape edited(Tape tape, int edit, std::size_t at) {
  const auto span = [&](std::size_t count) { return tape.begin() + std::min(at + count, tape.size()); };
  std::uint32_t& choice = tape[at];
  switch (edit) {
    case kCut: tape.resize(at % 4 == 0 ? at : tape.size()); break;
    case kZeroPair: std::fill(span(0), span(2), 0); break;
    case kZero: choice = 0; break;
    case kOne: choice = std::min(choice, 1U); break;
    case kHalve: choice /= 2; break;
    case kReduce: choice -= choice < 4096 ? choice / 4 : 0; break;
    // A seed would take millions of such steps.
    case kDecrement: choice -= choice > 0 && choice < 256 ? 1 : 0; break;
    default: tape.erase(span(0), span(kDelete1 - edit + 1));
  }
  return trimmed(std::move(tape));
}

// A tape, and the edit that gave it. The search goes on from there, as the earlier edits have just failed.
struct Step {
  Tape tape;
  int edit = 0;
  std::size_t at = 0;
};

rc::Seq<Step> simpler_steps(const Step& from) {
  const std::size_t length = from.tape.size();
  const std::size_t total = kEditCount * length;
  const std::size_t start = from.edit * length + std::min(from.at, length);
  rc::Seq<Step> steps = rc::seq::map(rc::seq::range<std::size_t>(0, total), [=](std::size_t i) {
    const int edit = static_cast<int>((start + i) % total / length);
    const std::size_t at = (start + i) % length;
    return Step{edited(from.tape, edit, at), edit, at};
  });
  return rc::seq::filter(std::move(steps),
                         [tape = from.tape](const Step& step) { return step.tape != tape; });
}

}  // namespace

rc::Gen<Tape> tapes(const std::function<void(Choices&)>& draw) {
  return [draw](rc::Random random, int /*size*/) {
    Choices choices{Random(random.next())};
    draw(choices);
    return rc::shrinkable::map(rc::shrinkable::shrinkRecur(Step{trimmed(choices.recorded())}, &simpler_steps),
                               [](Step&& step) { return std::move(step.tape); });
  };
}

Tape shrink(const Tape& failing, const Fails& fails, int most_tries) {
  // The choices as they were really made: within their bounds, and without those that went unread.
  Tape best = trimmed(failing);
  std::set<Tape> tried;
  const auto still_fails = [&](const Step& step) {
    if (std::ssize(tried) >= most_tries || !tried.insert(step.tape).second) return false;
    Choices choices(step.tape);
    if (!fails(choices)) return false;
    Tape made = trimmed(choices.recorded());
    if (!is_simpler(made, best)) return false;
    best = std::move(made);
    return true;
  };
  const auto from_best = [&](const Step& step) { return simpler_steps({best, step.edit, step.at}); };
  rc::shrinkable::findLocalMin(rc::shrinkable::shrinkRecur(Step{best}, from_best), still_fails);
  return best;
}

}  // namespace npuref::cases
