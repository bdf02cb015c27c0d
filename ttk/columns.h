#pragma once

#include <string_view>

namespace npuref::ttk {

// Whether TTK has a column of that name, in any spelling that io::Table takes.
bool is_known_column(std::string_view name);

// The column that an unknown name may be a slip for, among those that change the call; else empty.
std::string_view likely_column(std::string_view name);

}  // namespace npuref::ttk
