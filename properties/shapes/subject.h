#pragma once

#include <deque>

#include "npuref/cann/callee.h"
#include "npuref/properties/shapes/case.h"

namespace npuref::shape_check {

using cann::Answer;
using cann::Ending;

// The bounds that a range function is given for a hidden dim of size n.
enum class Span { Exact, UpTo, From, Unbounded };
std::pair<std::int64_t, std::int64_t> bounds_of(Span span, std::int64_t n);

// One operator's shape and dtype functions, called with cases.
class Subject {
 public:
  Subject(Interface op, cann::Callee& callee) : op_(std::move(op)), callee_(callee) {}

  const Interface& op() const { return op_; }

  // `fill` is what lies in the slots past each shape's rank; in CANN that is usually, but not always, zero.
  Answer shapes(const Case& c, std::int64_t fill = 0) {
    return call({c, cann::Function::kShape, fill, false});
  }
  Answer dtypes(const Case& c) { return call({c, cann::Function::kDtype, 0, false}); }
  Answer with_logging(const Case& c, cann::Function function) { return call({c, function, 0, true}); }

  // As the runtime calls it: its outputs still hold shapes, or the slot after its inputs is not null.
  Answer again(const Case& c, std::vector<Shape> earlier) {
    return call({.c = c, .earlier = std::move(earlier)});
  }
  Answer with_stray_input(const Case& c) { return call({.c = c, .stray_input = true}); }
  Answer ranges(const Case& c, Span span) {
    return call({.c = c, .function = cann::Function::kRange, .span = span});
  }

  // "y", or "y.2" in a list, for an output counted as the function counts them; and its declaration.
  std::string output_name(const Case& c, std::size_t flat) const;
  static std::size_t output_declaration(const Case& c, std::size_t flat);

  // The user's line for the first address that has one, or else the line that registers the function.
  std::string locate(const std::vector<cann::CodeAddress>& addresses);

  // The cost of all calls so far, in ordinary calls. Budgets use it, as time would not be repeatable.
  std::int64_t effort() const { return effort_; }

  // Once the function is known to hang, a call is given up quickly, unless a hang is to be confirmed.
  void set_patient(bool patient);

 private:
  struct Request {
    Case c;
    cann::Function function = cann::Function::kShape;
    std::int64_t fill = 0;
    bool logging = false;
    std::vector<Shape> earlier;
    bool stray_input = false;
    Span span = Span::Exact;

    bool operator==(const Request&) const = default;
  };

  Answer call(Request request);
  cann::Query to_query(const Request& request, bool patient) const;

  Interface op_;
  cann::Callee& callee_;
  std::deque<std::pair<Request, Answer>> recent_;  // a case's variants all ask about the same whole case
  std::int64_t effort_ = 0;
  bool patient_ = false;
  bool hangs_ = false;  // some call has not returned, even with patience
};

}  // namespace npuref::shape_check
