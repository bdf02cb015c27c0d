#pragma once

#include <string>

namespace npuref::ttk {

// The metadata keys under which a case file keeps these cells of its row.
inline constexpr const char* kNameKey = "testcase_name";
inline constexpr const char* kDumpPrefixKey = "dump_file_prefix";

// The file name that TTK gives a case. It is one path component, whatever the name holds.
std::string file_name_of(const std::string& testcase_name);

}  // namespace npuref::ttk
