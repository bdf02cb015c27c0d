#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace npuref::io {

// Read-only bytes, valid while a copy of `owner` lives. With no owner they are the caller's.
struct Bytes {
  std::span<const std::byte> data;
  std::shared_ptr<const void> owner;

  static Bytes of(std::string_view text) { return {std::as_bytes(std::span(text)), nullptr}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data.data()), data.size()}; }
  Bytes slice(std::size_t offset, std::size_t size = std::dynamic_extent) const {
    return {data.subspan(offset, size), owner};
  }
};

inline constexpr std::size_t kMaxStreamBytes = std::size_t{1} << 28;

// Maps a whole file; a pipe or a device is read instead, up to kMaxStreamBytes. Throws Error naming the file.
// The file may be deleted or replaced while it is mapped, but not truncated.
Bytes map_file(const std::filesystem::path& path);

}  // namespace npuref::io
