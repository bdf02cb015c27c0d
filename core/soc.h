#pragma once

#include <string_view>

namespace npuref {

// The chip that a case is meant for. Any follows the Ascend 950 where chips differ, and has no limits.
enum class Soc { Any, Ascend950, Ascend910B };

// "any", "ascend950" or "ascend910b"
std::string_view to_string(Soc soc);

// Takes those names in any letter case, with or without "ascend"; throws Error for others.
Soc parse_soc(std::string_view name);

}  // namespace npuref
