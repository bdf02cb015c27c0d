#include "npuref/io/folder_update.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/io/mapped_file.h"
#include "npuref/io/output_file.h"

namespace npuref::io {
namespace {

namespace fs = std::filesystem;

fs::path made(const fs::path& directory) {
  make_directories(directory);
  return directory;
}

std::ptrdiff_t count_entries(const fs::path& directory) {
  return std::distance(fs::directory_iterator(directory), {});
}

bool same_contents(const fs::path& ours, const fs::path& older) {
  if (!fs::is_directory(ours)) {
    return fs::is_regular_file(older) && map_unlogged(ours).text() == map_unlogged(older).text();
  }
  return fs::is_directory(older) && count_entries(ours) == count_entries(older) &&
         std::all_of(fs::directory_iterator(ours), {}, [&](const fs::directory_entry& entry) {
           return same_contents(entry.path(), older / entry.path().filename());
         });
}

}  // namespace

FolderUpdate::FolderUpdate(fs::path directory)
    : directory_(std::move(directory)), was_empty_(fs::is_empty(made(directory_))), staging_(directory_) {}

bool FolderUpdate::is_new(const std::string& name) const {
  const fs::path target = directory_ / name;
  if (!fs::exists(fs::symlink_status(target))) return true;
  if (same_contents(staging_ / name, target)) return false;
  throw Error(fmt::format(
      "{} exists with other contents, as from another seed or other options, so nothing was written; name "
      "another directory, or empty this one",
      target.string()));
}

void FolderUpdate::add(const std::string& name, const std::function<void(const fs::path&)>& write) {
  write(staging_ / name);
  if (is_new(name)) {
    added_.push_back(name);
  } else {
    fs::remove_all(staging_ / name);
  }
  if (was_empty_) commit();
}

void FolderUpdate::commit(const std::function<void()>& also) {
  // Where the file system has no locks, only runs that end at the same moment can collide.
  const Descriptor lock(open(directory_.c_str(), O_RDONLY | O_CLOEXEC));
  flock(lock.get(), LOCK_EX);
  std::erase_if(added_, [&](const std::string& name) { return !is_new(name); });
  if (also) also();
  for (const std::string& name : added_) fs::rename(staging_ / name, directory_ / name);
  added_.clear();
}

}  // namespace npuref::io
