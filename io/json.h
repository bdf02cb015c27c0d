#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

// Private to io/, so that its users need not compile the JSON library.
namespace npuref::io {

// Refuses with Error anything but an object, a repeated key, a very long list or object, and more than
// `max_depth` levels.
nlohmann::json parse_json_object(std::string_view text, std::size_t max_depth);

// Compact; text that is not UTF-8 is replaced.
std::string to_json_text(const nlohmann::json& value);

}  // namespace npuref::io
