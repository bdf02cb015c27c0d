#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "npuref/core/error.h"

namespace npuref::io {

// Takes binary fields from the front of some bytes. Throws Error past their end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes, std::uint64_t start = 0) : rest_(bytes) { take(start); }

  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw Error("the file is cut short or damaged");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  // Little-endian, of 1 to 8 bytes.
  std::uint64_t number(std::size_t size) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(size).data(), size);
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace npuref::io
