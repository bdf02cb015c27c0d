#include "npuref/io/text.h"

#include <fmt/format.h>

namespace npuref::io {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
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
