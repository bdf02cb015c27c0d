#pragma once

#include <string>

#include "npuref/judge/report.h"

// A report as people and CI systems read it. Whatever bytes it holds, each form is valid UTF-8 in which names
// and messages are only text.
namespace npuref::report {

// For a terminal: a line a result, with its findings under it, and the tally. Among many results the passes
// come first, so that faults end up on the screen, and failed cases are grouped by fault, with one of each in
// full.
std::string to_text(const verify::Report& report);

// The same in pieces, to print each result as it comes.
std::string to_text(const verify::Result& result);
std::string tally(const verify::Report& report);

// How many cases were in each edge class.
std::string edge_list(const verify::Result& result);

std::string to_json(const verify::Report& report);
std::string to_junit(const verify::Report& report);

// One page that loads nothing else.
std::string to_html(const verify::Report& report);

}  // namespace npuref::report
