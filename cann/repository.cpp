#include "npuref/cann/repository.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;

constexpr int kAnyDepth = 64;
constexpr int kOperatorDepth = 4;

bool is_skipped(const fs::path& directory, bool with_tests) {
  const std::string name = directory.filename().string();
  if (name.starts_with('.') || name == "third_party" || name == "build_out") return true;
  if (name == "tests" || name == "test") return !with_tests;
  std::error_code ignored;
  return fs::exists(directory / "CMakeCache.txt", ignored);
}

Paths files_below(const fs::path& top, int depth, bool with_tests, const FileFilter& matches) {
  Paths files;
  std::error_code error;
  std::error_code ignored;
  fs::recursive_directory_iterator entry(top, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (entry->is_directory(ignored)) {
      if (entry.depth() >= depth || is_skipped(*entry, with_tests)) entry.disable_recursion_pending();
    } else if (matches(*entry) && entry->is_regular_file(ignored)) {
      files.push_back(*entry);
    }
  }
  if (error) throw Error(fmt::format("cannot list {}: {}", top.string(), error.message()));
  std::ranges::sort(files);
  return files;
}

void sort_nearest_first(Paths& files, const fs::path& near) {
  const auto distance = [&](const fs::path& file) {
    const auto [mine, theirs] = std::ranges::mismatch(near, file);
    return std::pair(std::distance(mine, near.end()), std::distance(theirs, file.end()));
  };
  std::ranges::stable_sort(files, {}, distance);
}

bool is_shape_file(const fs::path& file) {
  const std::string name = file.filename().string();
  return name.ends_with("_infershape.cpp") || name.ends_with("_infer_shape.cpp");
}

}  // namespace

Paths find_shape_files(const Paths& paths) {
  Paths files;
  for (const fs::path& given : paths) {
    std::error_code error;
    const fs::path path = fs::canonical(given, error);
    if (error) throw Error(fmt::format("cannot read {}: {}", given.string(), error.message()));
    const Paths found =
        fs::is_directory(path) ? files_below(path, kAnyDepth, false, is_shape_file) : Paths{path};
    if (found.empty()) throw Error(fmt::format("{} holds no *_infershape.cpp file", given.string()));
    for (const fs::path& file : found) {
      if (std::ranges::find(files, file) == files.end()) files.push_back(file);
    }
  }
  return files;
}

fs::path operator_directory(const fs::path& file) {
  fs::path directory = file.parent_path();
  for (int up = 0; up < 3; ++up, directory = directory.parent_path()) {
    if (directory.filename() == "op_host" || directory.filename() == "op_graph")
      return directory.parent_path();
  }
  return file.parent_path();
}

fs::path repository_root(const fs::path& file) {
  fs::path root = operator_directory(file);
  std::error_code ignored;
  for (fs::path directory = root; directory.has_relative_path(); directory = directory.parent_path()) {
    const auto has = [&](const char* name) { return fs::exists(directory / name, ignored); };
    if (has(".git") || (has("build.sh") && has("CMakeLists.txt") && has("common"))) return directory;
    if (has("CMakeLists.txt") || has("common/inc") || has("common/include")) root = directory;
  }
  return root;
}

Paths operator_files(const fs::path& file, const FileFilter& matches, bool with_tests) {
  const fs::path directory = operator_directory(file);
  // A loose file may lie in a folder of anything at all, so only its neighbours count, and its tests.
  const bool loose = directory == file.parent_path();
  Paths files = files_below(directory, loose ? 0 : kOperatorDepth, with_tests, matches);
  if (loose && with_tests && fs::is_directory(directory / "tests")) {
    std::ranges::copy(files_below(directory / "tests", kOperatorDepth, true, matches),
                      std::back_inserter(files));
  }
  sort_nearest_first(files, file);
  return files;
}

Paths Repository::find(const fs::path& near, const FileFilter& matches) {
  std::call_once(indexed_, [&] {
    const bool checkout =
        fs::exists(root_ / ".git") || fs::exists(root_ / "CMakeLists.txt") || fs::exists(root_ / "common");
    files_ = files_below(root_, checkout ? kAnyDepth : 2, false, [](const fs::path& file) {
      const fs::path extension = file.extension();
      return extension == ".h" || extension == ".hpp" || extension == ".inc" || extension == ".cpp" ||
             extension == ".cc";
    });
  });
  Paths found;
  std::ranges::copy_if(files_, std::back_inserter(found), matches);
  sort_nearest_first(found, near);
  return found;
}

}  // namespace npuref::cann
