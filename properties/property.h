#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npuref/cases/laws/law.h"

namespace npuref::properties {

// Mostly tiny, now and then large enough to be split between threads.
cases::Size draw_size(cases::Choices& choices);

// The properties that all operators share, as far as this one has the parts for them, then its laws.
std::vector<cases::Property> properties_of(const Operator& op);

// Draws a case and runs the reference on it. Throws verify::Failure if the reference throws, or does not fill
// what it declared.
cases::Trial draw_trial(const Operator& op, Soc soc, cases::Choices& choices);

// What is wrong, if the property does not hold. Any exception counts.
std::optional<verify::Finding> violation_of(const cases::Property& property, const cases::Trial& trial,
                                            cases::Choices& choices);
// The same on the case that `choices` draws first.
std::optional<verify::Finding> violation_of(const cases::Property& property, const Operator& op, Soc soc,
                                            cases::Choices& choices);

// A failure on another call than the trial's own.
verify::Failure failure_on(const Call& call, const std::string& message, bool valid_input = true);

std::vector<cases::Property> inference_properties();
std::vector<cases::Property> kernel_properties();
// That the judge accepts the reference's own rounded values.
cases::Property reference_property();

}  // namespace npuref::properties
