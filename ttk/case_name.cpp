#include "npuref/ttk/case_name.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <cctype>

namespace npuref::ttk {
namespace {

std::string sha256(const std::string& text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

std::string file_name_of(const std::string& testcase_name) {
  std::string safe;
  bool in_bad_run = false;
  for (const unsigned char c : testcase_name) {
    const bool good = (c < 128 && std::isalnum(c) != 0) || c == '_' || c == '.' || c == '-';
    if (good || !in_bad_run) safe += good ? static_cast<char>(c) : '_';
    in_bad_run = !good;
  }
  safe.erase(safe.find_last_not_of("._") + 1);
  safe.erase(0, safe.find_first_not_of("._"));
  if (safe.empty()) safe = "case";
  if (safe == testcase_name && safe.size() <= 120) return safe;
  return safe.substr(0, 96) + "-" + sha256(testcase_name).substr(0, 12);
}

}  // namespace npuref::ttk
