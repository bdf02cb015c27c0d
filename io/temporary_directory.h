#pragma once

#include <filesystem>

#include "npuref/io/spawn.h"

namespace npuref::io {

// A fresh private directory, removed with its contents when the object goes or this process is killed.
class TemporaryDirectory {
 public:
  // Under $TMPDIR, or /tmp.
  TemporaryDirectory();
  explicit TemporaryDirectory(const std::filesystem::path& parent);
  ~TemporaryDirectory();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
  Guardian guardian_;
};

}  // namespace npuref::io
