#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "npuref/core/operator.h"
#include "npuref/io/mapped_file.h"

// The one check that stands between a path from the user and the file that is already there.
namespace npuref::io {

// What is about to be written. Kinds are told apart by content, not by name.
struct FileKind {
  std::string name;
  std::function<bool(const Bytes&)> matches;

  static FileKind case_file();
  // Holds outputs of these operators, and nothing else.
  static FileKind outputs(std::span<const Operator> operators);
  static FileKind json_report();
  static FileKind junit_report();
  static FileKind html_report();
  static FileKind sarif_report();
};

// Throws Error if writing `path` would replace a file of another kind, or one that an InputLog has seen read
// (io/mapped_file.h). An empty file, a pipe, a device and our own standard output hold nothing to lose.
void check_destination(const std::filesystem::path& path, const FileKind& kind);

// Throws Error if writing one of the paths would replace what is written to another.
void check_distinct(std::span<const std::filesystem::path> paths);

}  // namespace npuref::io
