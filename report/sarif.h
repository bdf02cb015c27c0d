#pragma once

#include <string>

#include "npuref/judge/report.h"

namespace npuref::report {

// SARIF 2.1.0, by which a code host shows findings on the lines of a pull request. A path is relative to the
// git work tree that holds it, or else to the current directory.
std::string to_sarif(const verify::Report& report);

}  // namespace npuref::report
