#include "npuref/cases/shrink.h"

#include <set>

#include "npuref/cases/simpler_tapes.h"

namespace npuref::cases {
namespace {

bool is_simpler(const Tape& a, const Tape& b) { return a.size() != b.size() ? a.size() < b.size() : a < b; }

}  // namespace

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
