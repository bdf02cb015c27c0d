#pragma once

#include "npuref/properties/shapes/mutator.h"
#include "npuref/properties/shapes/precedents.h"

namespace npuref::shape_check {

// Gives the inputs the layout that a format attribute names.
void lay_out(Case& c);

// Makes and changes cases that are small enough to run a golden on. The steps aim at what shape functions get
// wrong: negative axes, remainders, dims of 0 and 1, unequal dims, settings and broadcasting.
class SmallCases {
 public:
  // Of all inputs together.
  static constexpr std::int64_t kMostElements = 1 << 14;

  SmallCases(const Interface& op, const cann::Literals& literals, const Precedents& precedents,
             cases::Choices& choices);

  // A guess from the operands' names.
  Case fresh();

  // The case with its larger sizes lowered, equal ones alike. Each call tries another way.
  Case scaled_down(Case c);

  // `trace` is what the function did with the case.
  Case changed(Case c, const cann::Trace& trace);

 private:
  std::int64_t draw_size();
  Shape part_of(const Shape& shape);
  void guess_shapes(Case& c, const Shape& main);
  void guess_setting(Case& c, std::size_t attr);
  std::vector<std::int64_t> guess_list(const Case& c, std::string_view name);
  void resize_one(Case& c);
  void resize_all(Case& c);
  void broadcast(Case& c);
  void nudge_setting(Case& c);
  void shake_settings(Case& c);
  void nudge(const Case& c, std::string_view name, std::vector<std::int64_t>& numbers);

  const Interface& op_;
  const Precedents& precedents_;
  cases::Choices& choices_;
  Mutator mutator_;
  std::vector<std::int64_t> numbers_ = {16, 32};  // those of the function's source too
};

}  // namespace npuref::shape_check
