#include "npuref/cases/generators.h"

#include "npuref/cases/simpler_tapes.h"

namespace npuref::cases {

rc::Gen<Tape> tapes(const std::function<void(Choices&)>& draw) {
  return [draw](rc::Random random, int /*size*/) {
    Choices choices{Random(random.next())};
    draw(choices);
    return rc::shrinkable::map(rc::shrinkable::shrinkRecur(Step{trimmed(choices.recorded())}, &simpler_steps),
                               [](Step&& step) { return std::move(step.tape); });
  };
}

rc::Gen<Call> calls(const Operator& op, const Envelope& envelope) {
  return rc::gen::map(tapes([&op, envelope](Choices& choices) { draw_recipe(op, choices, envelope); }),
                      [&op, envelope](const Tape& tape) {
                        Choices choices(tape);
                        return expand(draw_recipe(op, choices, envelope));
                      });
}

}  // namespace npuref::cases

void npuref::showValue(const Call& call, std::ostream& stream) {
  stream << call.op().name();
  for (const std::string& word : to_arguments(call)) stream << ' ' << word;
}
