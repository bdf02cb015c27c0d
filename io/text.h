#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/error.h"

namespace npuref::io {

std::string_view trim(std::string_view text);

// A sentence on the first character that is not ASCII; empty if there is none.
std::string name_non_ascii(std::string_view text);

// The trimmed pieces between separators; none for blank text.
std::vector<std::string_view> split(std::string_view text, char separator);

// Users' text for a message: in quotes, on one line, and cut short if it is long.
std::string excerpt(std::string_view text);

// The whole text as a number, or nothing.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Calls `body`, and puts "PLACE: " before the message of any Error from it.
template <class Body>
auto at_place(std::string_view place, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw Error(std::string(place) + ": " + error.what());
  }
}

}  // namespace npuref::io
