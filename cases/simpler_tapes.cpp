#include "npuref/cases/simpler_tapes.h"

#include <algorithm>

namespace npuref::cases {
namespace {

// From kQuarter on, an edit takes off a quarter, an eighth and so on down to 1. That bisects for a threshold.
enum Edit {
  kCut,
  kZeroPair,
  kZero,
  kOne,
  kHalve,
  kDelete3,
  kDelete2,
  kDelete1,
  kQuarter,
  kEditCount = kQuarter + 32
};

Tape edited(Tape tape, int edit, std::size_t at) {
  const auto span = [&](std::size_t count) { return tape.begin() + std::min(at + count, tape.size()); };
  std::uint64_t& choice = tape[at];
  switch (edit) {
    case kCut: tape.resize(at % 4 == 0 ? at : tape.size()); break;
    case kZeroPair: std::fill(span(0), span(2), 0); break;
    case kZero: choice = 0; break;
    case kOne: choice = std::min<std::uint64_t>(choice, 1); break;
    case kHalve: choice /= 2; break;
    case kDelete3:
    case kDelete2:
    case kDelete1: tape.erase(span(0), span(kDelete1 - edit + 1)); break;
    default:
      choice -=
          std::max<std::uint64_t>(choice >> (edit - kQuarter + 2), choice > 0 && edit == kQuarter ? 1 : 0);
  }
  return trimmed(std::move(tape));
}

}  // namespace

Tape trimmed(Tape tape) {
  while (!tape.empty() && tape.back() == 0) tape.pop_back();
  return tape;
}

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

}  // namespace npuref::cases
