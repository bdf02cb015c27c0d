#include "npuref/cann/repository.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "npuref/cann/cache.h"
#include "npuref/core/error.h"

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;

constexpr int kAnyDepth = 64;
constexpr int kOperatorDepth = 4;

// Lists files in order of name. Links to folders are followed last, and no folder is entered twice.
class Walk {
 public:
  explicit Walk(bool with_tests = false) : with_tests_(with_tests) {}

  ShapeFiles run(const fs::path& top, int depth, const FileFilter& matches) {
    links_ = {{top, depth}};
    const fs::path real_top = fs::weakly_canonical(top);
    for (std::size_t i = 0; i < links_.size(); ++i) {
      top_ = links_[i].first;
      real_ = fs::weakly_canonical(top_);
      // A link to a folder above would bring in all that the search was meant to leave out.
      if (i > 0 && is_within(real_top, real_)) continue;
      const auto known = std::ssize(links_);
      if (entered_.insert(real_).second) enter(top_, links_[i].second, matches);
      std::sort(links_.begin() + known, links_.end());
    }
    std::ranges::sort(found_.files);
    std::ranges::sort(found_.unreadable);
    return std::move(found_);
  }

 private:
  void enter(const fs::path& directory, int depth, const FileFilter& matches) {
    std::error_code error;
    for (fs::directory_iterator entry(directory, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      std::error_code broken;
      if (entry->is_directory(broken)) {
        if (depth == 0 || is_skipped(*entry, with_tests_)) continue;
        if (entry->is_symlink()) {
          links_.emplace_back(*entry, depth - 1);
        } else if (entered_.insert(real_ / entry->path().lexically_relative(top_)).second) {
          enter(*entry, depth - 1, matches);
        }
      } else if (broken) {
        const bool could_matter =
            entry->path().has_extension() ? matches(*entry) : !is_skipped(*entry, with_tests_);
        if (could_matter)
          found_.unreadable.push_back(fmt::format("{}: {}", entry->path().string(), broken.message()));
      } else if (entry->is_regular_file(broken) && matches(*entry)) {
        found_.files.push_back(*entry);
      }
    }
    if (error) found_.unreadable.push_back(fmt::format("{}: {}", directory.string(), error.message()));
  }

  bool with_tests_;

  ShapeFiles found_;
  std::vector<std::pair<fs::path, int>> links_;  // each with the depth that is left
  fs::path top_;                                 // of the part being walked, as it is spelled
  fs::path real_;                                // and past its links
  std::set<fs::path> entered_;
};

Paths files_below(const fs::path& top, int depth, bool with_tests, const FileFilter& matches) {
  return Walk(with_tests).run(top, depth, matches).files;
}

void sort_nearest_first(Paths& files, const fs::path& near) {
  const auto distance = [&](const fs::path& file) {
    const auto [mine, theirs] = std::ranges::mismatch(near, file);
    return std::pair(std::distance(mine, near.end()), std::distance(theirs, file.end()));
  };
  std::ranges::stable_sort(files, {}, distance);
}

bool is_shape_file(const fs::path& file) {
  const std::string& name = file.native();
  if (name.ends_with("_infershape.cpp") || name.ends_with("_infer_shape.cpp")) return true;
  if (!is_translation_unit(file) || name.find("/op_kernel") != std::string::npos ||
      name.find("/op_api/") != std::string::npos)
    return false;
  try {
    return registers_shape_function(read_source(file));
  } catch (const Error&) {  // It may be one, so the check is to say why it cannot be read.
    return true;
  }
}

}  // namespace

bool is_skipped(const fs::path& directory, bool with_tests) {
  const std::string name = directory.filename().string();
  if (name.starts_with('.') || name == "third_party" || name == "build_out") return true;
  if (name == "tests" || name == "test") return !with_tests;
  std::error_code ignored;
  return fs::exists(directory / "CMakeCache.txt", ignored);
}

bool is_translation_unit(const fs::path& file) {
  return file.native().ends_with(".cpp") || file.native().ends_with(".cc");
}

bool is_within(const fs::path& path, const fs::path& directory) {
  const std::string& top = directory.native();
  return path.native().starts_with(top) &&
         (path.native().size() == top.size() || top.ends_with('/') || path.native()[top.size()] == '/');
}

ShapeFiles find_shape_files(const Paths& paths) {
  ShapeFiles found;
  std::set<fs::path> seen;
  for (const fs::path& given : paths) {
    std::error_code error;
    const fs::path path = fs::canonical(given, error);
    if (error) throw Error(fmt::format("cannot read {}: {}", given.string(), error.message()));
    const ShapeFiles walk =
        fs::is_directory(path) ? Walk().run(path, kAnyDepth, is_shape_file) : ShapeFiles{{path}};
    if (walk.files.empty() && walk.unreadable.empty())
      throw Error(fmt::format("{} holds no *_infershape.cpp file", given.string()));
    for (const fs::path& file : walk.files) {
      if (seen.insert(fs::weakly_canonical(file, error)).second || error) found.files.push_back(file);
    }
    std::ranges::copy(walk.unreadable, std::back_inserter(found.unreadable));
  }
  return found;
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

const Repository::Text& Repository::text_of(const fs::path& file) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = texts_.find(file.native()); known != texts_.end()) return known->second;
  const std::string text = read_source(file);
  return texts_[file.native()] = {Key().add(text).text(), include_directives(text), function_names(text)};
}

Paths Repository::find(const fs::path& near, const FileFilter& matches) {
  std::call_once(indexed_, [&] {
    const bool checkout =
        fs::exists(root_ / ".git") || fs::exists(root_ / "CMakeLists.txt") || fs::exists(root_ / "common");
    files_ = files_below(root_, checkout ? kAnyDepth : 2, false, [](const fs::path& file) {
      const std::string& name = file.native();
      return name.ends_with(".h") || name.ends_with(".hpp") || name.ends_with(".inc") ||
             is_translation_unit(file);
    });
  });
  Paths found;
  std::ranges::copy_if(files_, std::back_inserter(found), matches);
  sort_nearest_first(found, near);
  return found;
}

}  // namespace npuref::cann
