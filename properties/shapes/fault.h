#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "npuref/properties/shapes/subject.h"

// Faults, and the properties that hold whatever the operator.
namespace npuref::shape_check {

// From least to most serious.
enum class Standing {
  Invalid,  // trouble on input that is meaningless, or not known to be valid: a warning
  Minor,    // on valid input, but short of a wrong answer that a chip would meet: a warning
  Wrong,    // an error
};

struct Fault {
  std::string property;
  std::string key;  // the same for every showing of one fault
  Standing standing = Standing::Wrong;
  std::string message;
  std::string location;
  std::vector<std::string> details;
  std::string echo_of;  // the key of a fault that, if it is found too, this one only repeats
};

struct Examination {
  std::vector<Fault> faults;
  bool valid = false;  // the case is valid, and was put through the properties
};

using Judge = std::function<Examination(const Case&)>;

// "an unknown dim"
std::string_view describe(Hiding hiding);

// A crash or an endless loop.
std::optional<Fault> check_ending(Subject& subject, const Case& c, const Answer& answer);

// That, a malformed output, or a result that depends on slots past a rank.
std::optional<Fault> check_shapes_sound(Subject& subject, const Case& c, const Answer& answer);

// A crash that needs debug logging, if the case asks for that to be tried.
std::optional<Fault> check_logging(Subject& subject, const Case& c, cann::Function function);

// An output of a case with something hidden that cannot be what the whole case gives.
Fault contradiction(Subject& subject, const Case& c, const Answer& answer, std::size_t output,
                    const Shape& concrete);

// An output that is less known than it could be.
Fault imprecision(Subject& subject, const Case& c, const Answer& answer, std::size_t output,
                  const Shape& knowable);

// `what` is "shape" or "dtype".
Fault mismatch(std::string_view what, const std::string& output, const std::string& expected,
               const std::string& actual);

Fault refusal(Subject& subject, const Case& c, const Answer& answer);
Fault unset_output(Subject& subject, const Case& c, std::size_t output, std::string_view what);

// Whether two calls ended alike, with the same shapes.
bool same_shapes(const Answer& a, const Answer& b);

// The line that gave an output its first dim that does not fit `expected`, or else its rank.
std::string locate_difference(Subject& subject, const cann::OutputResult& output, const Shape& expected);

}  // namespace npuref::shape_check
