#include "npuref/io/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace npuref::io {

std::string_view trim(std::string_view text) {
  // The last three come from web pages and Chinese input methods.
  constexpr std::string_view kSpaces[] = {" ", "\t", "\r", "\n", "\u00A0", "\u200B", "\u3000"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string name_non_ascii(std::string_view text) {
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  const auto* first = std::ranges::find_if_not(text, is_ascii);
  if (first == text.end()) return "";
  const auto* end = std::find_if(first + 1, text.end(), [](unsigned char c) { return (c & 0xC0) != 0x80; });
  return fmt::format("{} is not an ASCII character; it may be a full-width one", excerpt({first, end}));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  if (trim(text).empty()) return pieces;
  for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find(separator, start);
    pieces.push_back(trim(text.substr(start, end - start)));
  }
  return pieces;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

}  // namespace npuref::io
