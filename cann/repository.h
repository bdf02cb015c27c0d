#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "npuref/cann/source_text.h"

namespace npuref::cann {

using Paths = std::vector<std::filesystem::path>;

struct ShapeFiles {
  Paths files;                          // absolute; each directory's are sorted
  std::vector<std::string> unreadable;  // "PATH: REASON" for each folder or link that might have held more
};

// The files given, and those below the directories given, outside tests and build output, that are named as
// shape functions are or register one. Throws Error if a path gives nothing.
ShapeFiles find_shape_files(const Paths& paths);

// Whether a search passes over the directory: it is hidden, or holds tests, others' code or build output.
bool is_skipped(const std::filesystem::path& directory, bool with_tests = false);

bool is_translation_unit(const std::filesystem::path& file);

// Whether `path` is `directory` or lies below it, as they are spelled.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& directory);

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

  struct Text {
    std::string digest;
    std::vector<IncludeDirective> includes;
    FunctionNames functions;
  };

  // Each file is read once, however many include it.
  const Text& text_of(const std::filesystem::path& file);

 private:
  std::mutex mutex_;
  std::map<std::string, Text> texts_;
  std::filesystem::path root_;
  std::once_flag indexed_;
  Paths files_;
};

}  // namespace npuref::cann
