#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/judge/faults.h"

// What the renderers share.
namespace npuref::report {

// With U+FFFD in place of bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);

// Valid UTF-8 that neither a terminal nor XML objects to: controls other than tab and line feed are spelled
// out, as "\x1b".
std::string printable(std::string_view text);

// "1 case", "2 cases"
std::string counted(std::int64_t count, std::string_view noun);

// A result's line after its verdict and name: "1000 cases in 0.8 s, 31 of 31 edge classes".
std::string headline(const verify::Result& result);

// "3 of 8 files without a case (first: a.bin)"
std::string describe(const verify::Unjudged& gap);

// A line for each gap, and one for why they rule out a pass if they do.
std::vector<std::string> gap_lines(const std::vector<verify::Unjudged>& gaps,
                                   const verify::Unjudged* decisive);

// The faults of compared cases, if at least two cases fail.
std::vector<verify::Fault> shared_faults(const verify::Report& report);

// "fault 1 of 2, in 37 cases: wrong values in y", then a line each for its condition and its cause.
std::vector<std::string> fault_lines(const verify::Report& report, std::span<const verify::Fault> faults,
                                     std::size_t index);

// The lines under a finding's message: its place and details, and its case and replay command unless the next
// finding has the same.
std::string finding_details(const verify::Result& result, std::size_t index);

// Appends <tag>text</tag>.
pugi::xml_node add_element(pugi::xml_node parent, const char* tag, std::string_view text = {});
void set_attribute(pugi::xml_node node, const char* name, std::string_view value);

}  // namespace npuref::report
