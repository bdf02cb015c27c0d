#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "npuref/io/descriptor.h"

namespace npuref::io {

// A file that appears under its name whole or not at all: until commit(), an older file of that name is
// untouched, whatever happens to this process. A symbolic link is written through, and an older file's
// permissions are kept. A pipe, a device or our own standard output is written as it goes. Throws Error.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  void open_temporary();
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path target_;     // past any links; empty if we write in place
  std::filesystem::path temporary_;  // empty while the file has no name
  Descriptor file_;
  std::size_t size_ = 0;
};

// Whether OutputFile would write into what is there, rather than replace it.
bool is_written_in_place(const std::filesystem::path& path);

// The absolute path that a symbolic link leads to, even if nothing is there yet.
std::filesystem::path past_links(std::filesystem::path path);

void write_file(const std::filesystem::path& path, std::string_view text);

// Makes the directory and its parents, unless they exist. Throws Error.
void make_directories(const std::filesystem::path& path);

}  // namespace npuref::io
