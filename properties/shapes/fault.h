#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "npuref/core/finding.h"
#include "npuref/properties/shapes/subject.h"

// Faults, and the properties that hold whatever the operator.
namespace npuref::shape_check {

using verify::Finding;
using verify::Severity;

struct Examination {
  std::vector<Finding> faults;
  bool valid = false;                   // the case is valid, and was put through the properties
  bool answered = false;                // its outputs were compared with a known answer
  std::set<std::size_t> given_outputs;  // the declared ones that a golden gave
};

using Judge = std::function<Examination(const Case&)>;

// For a fault on input that is meaningless, or not known to be valid. It is then a warning, unless it is
// fatal.
void doubt(Finding& fault, const Case& c);

// A crash, memory error or hang with small numbers. No input excuses it, since refusing costs one line.
bool is_fatal(const Finding& fault, const Case& c);

// "an unknown dim"
std::string_view describe(Hiding hiding);

// "given an unknown dim, ", or nothing for a case that hides nothing.
std::string given(const Case& c);

// A crash or an endless loop.
std::optional<Finding> check_ending(Subject& subject, const Case& c, const Answer& answer);

// That, a malformed output, or a result that depends on slots past a rank.
std::optional<Finding> check_shapes_sound(Subject& subject, const Case& c, const Answer& answer);

// A crash that needs debug logging, if the case asks for that to be tried.
std::optional<Finding> check_logging(Subject& subject, const Case& c, cann::Function function);

// Where the outputs are not those of the case's @expect.
std::optional<Finding> check_expected(Subject& subject, const Case& c);

// An output of a case with something hidden that cannot be what the whole case gives.
Finding contradiction(Subject& subject, const Case& c, const Answer& answer, std::size_t output,
                      const Shape& concrete);

// An output that is less known than it could be.
Finding imprecision(Subject& subject, const Case& c, const Answer& answer, std::size_t output,
                    const Shape& knowable);

// `what` is "shape" or "dtype".
Finding mismatch(std::string_view what, const std::string& output, const std::string& expected,
                 const std::string& actual);

Finding refusal(Subject& subject, const Case& c, const Answer& answer);
Finding unset_output(Subject& subject, const Case& c, std::size_t output, std::string_view what);

// "[8, 3] and [8]", "a refusal" or "a crash"
std::string outcome_text(const Answer& answer);

// Whether two calls ended alike, with the same shapes.
bool same_shapes(const Answer& a, const Answer& b);

// The line that gave an output its first dim that does not fit `expected`, or else its rank.
std::string locate_difference(Subject& subject, const cann::OutputResult& output, const Shape& expected);

}  // namespace npuref::shape_check
