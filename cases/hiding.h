#pragma once

#include <functional>

#include "npuref/cases/choices.h"
#include "npuref/core/call.h"
#include "npuref/core/veil.h"

// Inputs as a graph compiler may see them.
namespace npuref::cases {

struct Hideable {
  Shape dims;
  Veil* veil;
  bool constant = false;  // its values shape the outputs; its shape is then unknown only if they are
  bool dynamic_shape = true;
  bool dynamic_rank = true;
};

// Adds to the veils. It hides one kind of thing, so that a fault has one cause.
void hide_some(Choices& choices, std::vector<Hideable> operands);

// Calls `visit` with each dim, rank and constant hidden alone, and then all of a kind.
void hide_in_turn(std::span<const Hideable> operands, const std::function<void()>& visit);

// The call with dims, ranks and values hidden, several kinds at once.
Call hide(Choices& choices, const Call& call);

}  // namespace npuref::cases
