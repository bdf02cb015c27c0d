#pragma once

#include <string>

namespace npuref::ttk {

// The metadata key under which a case file keeps its row's testcase_name.
inline constexpr const char* kNameKey = "testcase_name";

// The file name that TTK gives a case. It is one path component, whatever the name holds.
std::string file_name_of(const std::string& testcase_name);

}  // namespace npuref::ttk
