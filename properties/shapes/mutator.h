#pragma once

#include "npuref/cann/source_text.h"
#include "npuref/cases/choices.h"
#include "npuref/properties/shapes/case.h"

namespace npuref::shape_check {

// Makes and changes cases, with a bias towards what operators tend to want: related dims, default
// attributes, and the numbers and words that appear in the function's source. Every case is a fair one.
class Mutator {
 public:
  Mutator(const Interface& op, const cann::Literals& literals, cases::Choices& choices);

  Case fresh();

  // One step towards another case that may be valid. `trace` is what the function did with this one.
  void mutate(Case& c, const cann::Trace& trace);

  // One step towards input that is reachable but extreme or meaningless.
  void spoil(Case& c);

 private:
  std::int64_t draw_size(const Case& c);
  Shape draw_shape(const Case& c, std::size_t rank);
  Shape related_shape(const Case& c);
  std::int64_t draw_integer(const Case& c, std::string_view name);
  std::vector<std::int64_t> draw_integers(const Case& c, std::string_view name, std::size_t count);
  std::size_t draw_length(const Case& c);
  std::size_t pick_attr(const cann::Trace& trace);
  void change_attr(Case& c, std::size_t index);
  void change_values(Case& c);
  void change_shape(Case& c, Operand& operand);
  void change_rank(Case& c);
  void change_presence(Case& c);
  void change_types(Case& c);
  void follow_comparison(Case& c, const cann::Trace& trace);

  const Interface& op_;
  cases::Choices& choices_;
  std::vector<std::int64_t> numbers_ = {1, 2, 3, 4};
  std::vector<std::string> words_ = {""};
  std::vector<std::int32_t> formats_ = {kFormatNd};
};

}  // namespace npuref::shape_check
