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
// The file may be deleted or replaced while it is mapped. If it is truncated, reading the lost part ends the
// process with a message and status 2.
Bytes map_file(const std::filesystem::path& path);

// The same for a file that is no input, such as one that is about to be replaced.
Bytes map_unlogged(const std::filesystem::path& path);

// While one lives, map_file() notes each file by its identity, whatever path led to it.
class InputLog {
 public:
  InputLog();
  InputLog(const InputLog&) = delete;
  InputLog& operator=(const InputLog&) = delete;
  ~InputLog();

  static bool has_seen(const std::filesystem::path& path);
  // Throws Error if a file has been written to since it was mapped; a result may then rest on a mixture.
  static void check_unchanged();
};

}  // namespace npuref::io
