#pragma once

#include <map>
#include <optional>

#include "npuref/cases/recipe.h"

namespace npuref::cases {

// A case with the tape that builds it.
struct Drawn {
  Recipe recipe;
  Tape tape;
  std::vector<std::uint32_t> bounds;
};

// What the operator's recipe makes of the choices, which may lie outside the envelope's domain.
Drawn draw_freely(const Operator& op, Choices& choices, const Envelope& envelope);

// Edits tapes until their cases meet given conditions. Every case still comes from the operator's own recipe,
// so it is valid and shrinks as any other, and a recipe needs no code for domains.
class Steering {
 public:
  Steering(const Operator& op, Envelope envelope, Random& random);

  // Each meets `goal` and the envelope's domain: by editing `drawn`, or from fresh cases of that size.
  std::optional<Drawn> steer(Drawn drawn, const Domain& goal);
  std::optional<Drawn> find(const Domain& goal, Size size = Size::Tiny);

  // `drawn` if it lies in the envelope's domain, else a case like it that does. Throws Error if there is
  // none.
  Drawn into_domain(Drawn drawn);

  // Halves the dims that `goal` leaves free, until the inputs have at most that many elements.
  Drawn reduced(Drawn drawn, const Domain& goal, std::int64_t most_elements);

  Drawn draw(Size size);

 private:
  Drawn with_choice(const Drawn& drawn, std::size_t at, std::uint64_t value) const;
  std::vector<std::uint64_t> options(const Drawn& drawn, std::size_t at, const Condition& condition);
  bool improve(Drawn& drawn, const Domain::Conditions& conditions, std::size_t unmet);

  const Operator& op_;
  Envelope envelope_;
  Random& random_;
  std::map<std::string, std::size_t>
      last_helped_;  // by a condition's name, the place on the tape to try first
};

}  // namespace npuref::cases
