#include "npuref/cann/revision.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/io/output_file.h"
#include "npuref/io/spawn.h"
#include "npuref/io/text.h"

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSubmoduleMode = ":160000";

std::string line_of(const std::string& output) { return output.substr(0, output.find('\n')); }

// Most of a repository's files lie in these, and include nothing that a shape function shares.
bool is_aside(const fs::path& directory) {
  static const std::set<fs::path> kNames = {"config",    "docs",      "examples",
                                            "framework", "op_kernel", "op_kernel_aicpu"};
  return kNames.contains(directory.filename());
}

// Of a list that -z made.
std::vector<std::string> entries_of(std::string_view list) {
  std::vector<std::string> entries;
  for (; !list.empty(); list.remove_prefix(entries.back().size() + 1))
    entries.emplace_back(list.substr(0, list.find('\0')));
  return entries;
}

}  // namespace

// Through files, since a list of paths can be long and must not be mixed with warnings.
std::string Revision::git(const fs::path& directory, const std::vector<std::string>& arguments,
                          const std::string& input) const {
  std::vector<std::string> command = {"git", "-C", directory, "-c", "core.splitIndex=false"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  io::write_file(scratch_ / "in", input);
  const auto opened = [&](const char* name, int flags) {
    return io::Descriptor(open((scratch_ / name).c_str(), flags | O_CLOEXEC, 0600));
  };
  const io::Descriptor in = opened("in", O_RDONLY);
  const io::Descriptor out = opened("out", O_WRONLY | O_CREAT | O_TRUNC);
  const io::Descriptor errors = opened("errors", O_WRONLY | O_CREAT | O_TRUNC);
  if (io::reap(io::spawn(command, {in.get(), out.get(), errors.get()}, 0, environment_)) != 0) {
    throw Error(fmt::format("git {} failed in {}: {}", arguments[0], directory.string(),
                            io::trim(read_source(scratch_ / "errors"))));
  }
  return read_source(scratch_ / "out");
}

Revision::Revision(const fs::path& inside, const std::string& name) {
  const fs::path directory = fs::is_directory(inside) ? inside : inside.parent_path();
  relocation_ = {fs::canonical(scratch_.path()) / "tree",
                 fs::canonical(line_of(git(directory, {"rev-parse", "--show-toplevel"})))};
  io::make_directories(relocation_.copy);
  std::string commit;
  try {
    commit = line_of(git(directory, {"rev-parse", "--verify", "--end-of-options", name + "^{commit}"}));
  } catch (const Error&) {
    throw Error(fmt::format("{} has no revision {}; a shallow clone must fetch it first",
                            relocation_.original.string(), io::excerpt(name)));
  }
  add_changes(relocation_.original, commit);
}

void Revision::add_changes(const fs::path& top, const std::string& commit) {
  // Even `git diff` rewrites the index, so git is given a copy. Its date tells git which entries to doubt.
  environment_.clear();
  const fs::path index = top / line_of(git(top, {"rev-parse", "--git-path", "index"}));
  const fs::path copy = scratch_ / "index";
  fs::remove(copy);
  if (fs::exists(index)) {
    fs::copy_file(index, copy);
    fs::last_write_time(copy, fs::last_write_time(index));
  }
  environment_ = {"GIT_INDEX_FILE=" + copy.string()};

  for (const std::string& path : entries_of(git(top, {"ls-files", "-z", "--others", "--exclude-standard"})))
    changed_.insert(top / path);
  // Entries alternate between ":MODE MODE ID ID STATUS" and a path.
  const std::vector<std::string> diff = entries_of(git(
      top, {"diff", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none", commit, "--"}));
  std::string to_restore;
  std::vector<std::pair<fs::path, std::string>> submodules;
  for (std::size_t i = 0; i + 1 < diff.size(); i += 2) {
    const std::vector<std::string_view> fields = io::split(diff[i], ' ');
    const fs::path path = top / diff[i + 1];
    if (fields.at(0) == kSubmoduleMode) {
      if (fs::exists(path / ".git")) submodules.emplace_back(path, fields.at(2));
      continue;
    }
    changed_.insert(path);
    if (fields.at(4) != "A") to_restore += diff[i + 1] + '\0';
  }
  if (!to_restore.empty()) {
    fs::remove(copy);
    git(top, {"read-tree", "--no-sparse-checkout", commit});
    git(top, {"checkout-index", "-z", "--stdin", "--prefix=" + relocation_.to_copy(top).string() + "/"},
        to_restore);
  }
  for (const auto& [path, id] : submodules) add_changes(path, id);
}

fs::path Revision::earlier(const fs::path& file) const {
  if (fs::path same = relocation_.to_copy(file); fs::exists(same)) return same;
  const std::vector<std::string> names = registered_names(read_source(file));
  const auto moved = std::ranges::find_if(changed_, [&](const fs::path& path) {
    const fs::path copy = relocation_.to_copy(path);
    if (!is_translation_unit(path) || !fs::is_regular_file(copy)) return false;
    const std::string text = read_source(copy);
    if (names.empty()) return path.filename() == file.filename();
    return registers_shape_function(text) &&
           std::ranges::find_first_of(names, registered_names(text)) != names.end();
  });
  return moved == changed_.end() ? fs::path() : relocation_.to_copy(*moved);
}

// Each file has its own link, so that a relative include stays within the copy.
void Revision::link_unchanged(const fs::path& directory) const {
  const fs::path copy = relocation_.to_copy(directory);
  io::make_directories(copy);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    const fs::path& path = entry.path();
    const auto next = changed_.lower_bound(path);
    const bool holds_change = next != changed_.end() && is_within(*next, path);
    if (holds_change && *next == path) continue;
    if (entry.is_symlink(ignored)) {
      const fs::path target = relocation_.to_copy(fs::weakly_canonical(path, ignored));
      fs::create_symlink(target, copy / path.filename(), ignored);
    } else if (entry.is_directory(ignored) && (holds_change || !(is_aside(path) || is_skipped(path)))) {
      link_unchanged(path);
    } else if (path.extension() != ".md" && path.extension() != ".json") {
      fs::create_symlink(path, copy / path.filename(), ignored);
    }
  }
}

}  // namespace npuref::cann
