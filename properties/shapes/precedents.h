#pragma once

#include "npuref/cann/program.h"
#include "npuref/properties/shapes/golden_oracle.h"
#include "npuref/properties/shapes/subject.h"

namespace npuref::shape_check {

// Whether the name, in snake case and between underscores, holds one of the words.
bool name_has(std::string_view name, std::initializer_list<std::string_view> words);

// Whether an entry of a window's list is for a dim that the window does not cover.
bool is_for_batch_or_channels(const Case& c, std::string_view name, std::size_t length, std::size_t index);

// A golden completes many calls that the operator is not meant for: it ignores a mode that it does not know,
// and NumPy broadcasts what has to be equal. This is the further evidence that a call is valid.
class Precedents {
 public:
  // Of `calls`, those that are vouched for count.
  Precedents(const Interface& op, const std::vector<Case>& calls, const cann::Program& program,
             GoldenOracle& oracle);

  // Whether the inputs are those of a valid call but for their sizes: dims of 1 and dims that were equal
  // across inputs still are.
  bool has_known_form(const Case& c) const;

  // Whether two inputs differ in shape, rank or width, or one outgrows the other, as in none of several valid
  // calls.
  bool breaks_relations(const Case& c) const;

  // Whether an input has one rank in all of several valid calls, and another here. With no valid call,
  // whether its shape is odd for a norm.
  bool has_strange_rank(const Case& c) const;

  // Whether the prototype says that an attribute supports only some values, and this case has another.
  bool has_unsupported_setting(const Case& c) const;

  // Whether the formats, the first input's rank and every setting make sense, in a case that the function
  // does not refuse.
  bool is_fair(Subject& subject, const Case& c) const;

  // Strings that an attribute may take.
  std::vector<std::string> words_for(std::size_t attr) const;

 private:
  template <class Holds>
  bool some_value(std::size_t attr, const Holds& holds) const;
  bool is_fair_attribute(Subject& subject, const Case& c, std::size_t attr) const;
  bool is_fair_word(Subject& subject, const Case& c, std::size_t attr) const;
  bool is_fair_length(Subject& subject, const Case& c, std::size_t attr) const;
  bool is_fair_number(Subject& subject, const Case& c, std::size_t attr, std::size_t index) const;
  bool has_fair_constants(const Case& c) const;
  bool has_fair_formats(Subject& subject, const Case& c) const;
  bool has_fair_rank(Subject& subject, const Case& c) const;

  const Interface& op_;
  std::vector<Case> calls_;
  const cann::Literals& literals_;
  const cann::Restrictions& restrictions_;
  GoldenOracle& oracle_;
};

}  // namespace npuref::shape_check
