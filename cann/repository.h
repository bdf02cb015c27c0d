#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace npuref::cann {

using Paths = std::vector<std::filesystem::path>;

// The files given, and every `*_infershape.cpp` below the directories given, outside tests and build
// output. The paths are absolute and each directory's are sorted. Throws Error if a path gives nothing.
Paths find_shape_files(const Paths& paths);

// The folder that holds all of one operator: the parent of op_host, or else the file's own.
std::filesystem::path operator_directory(const std::filesystem::path& file);

// The top of the checkout that holds the file, or else its operator's folder.
std::filesystem::path repository_root(const std::filesystem::path& file);

using FileFilter = std::function<bool(const std::filesystem::path&)>;

// The matching files of the operator that `file` belongs to, nearest first, its tests included if asked.
Paths operator_files(const std::filesystem::path& file, const FileFilter& matches, bool with_tests = false);

// A checkout, indexed when something is first looked for in it. Threads may share it.
class Repository {
 public:
  explicit Repository(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path& root() const { return root_; }

  // The matching C++ files outside tests, those nearest to `near` first.
  Paths find(const std::filesystem::path& near, const FileFilter& matches);

 private:
  std::filesystem::path root_;
  std::once_flag indexed_;
  Paths files_;
};

}  // namespace npuref::cann
