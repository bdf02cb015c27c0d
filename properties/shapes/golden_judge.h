#pragma once

#include "npuref/properties/shapes/fault.h"
#include "npuref/properties/shapes/precedents.h"

namespace npuref::shape_check {

// A golden runs on real data, so it is asked only about cases of up to this many elements and such numbers.
inline constexpr std::int64_t kMostGoldenElements = 1 << 20;
inline constexpr std::int64_t kLargestGoldenSetting = 1 << 16;
bool suits_golden(const Case& c, std::int64_t most_elements = kMostGoldenElements);
bool has_vast_output(const Answer& answer);

// Adds to `examination` what the golden says of a case with nothing hidden: where the inferred shapes and
// dtypes are not the realized ones, and whether a crash or refusal met valid input.
void consult_golden(Subject& subject, GoldenOracle& oracle, const Precedents& precedents, const Case& c,
                    Examination& examination);

}  // namespace npuref::shape_check
