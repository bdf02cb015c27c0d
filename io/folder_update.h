#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "npuref/io/temporary_directory.h"

namespace npuref::io {

// Adds entries to a directory and replaces none. Each appears whole: at once if the directory was empty, and
// otherwise at commit(), when it is certain that none is refused. Throws Error.
class FolderUpdate {
 public:
  // Makes the directory, unless it exists.
  explicit FolderUpdate(std::filesystem::path directory);

  const std::filesystem::path& directory() const { return directory_; }

  // `write` makes a file, or a directory of files, at the path that it is given. If there already is an entry
  // of that name, it must have the same contents.
  void add(const std::string& name, const std::function<void(const std::filesystem::path&)>& write);

  // `also` runs first, while other processes' commits to the directory wait.
  void commit(const std::function<void()>& also = {});

 private:
  bool is_new(const std::string& name) const;

  std::filesystem::path directory_;
  bool was_empty_;
  TemporaryDirectory staging_;
  std::vector<std::string> added_;
};

}  // namespace npuref::io
