#include "npuref/cann/cache.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "npuref/core/error.h"

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days kKeptUnused{14};

fs::path from_environment(const char* name, const char* below) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? fs::path() : fs::absolute(value) / below;
}

fs::path lasting_directory() {
  for (const fs::path& path : {from_environment("NPUREF_CACHE_DIR", "shape-functions"),
                               from_environment("XDG_CACHE_HOME", "npuref/shape-functions"),
                               from_environment("HOME", ".cache/npuref/shape-functions")}) {
    if (path.empty()) continue;
    std::error_code ignored;
    fs::create_directories(path, ignored);
    return access(path.c_str(), W_OK | X_OK) == 0 ? path : fs::path();
  }
  return {};
}

void prune(const fs::path& directory) {
  const auto oldest = fs::file_time_type::clock::now() - kKeptUnused;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (entry.last_write_time(error) < oldest && !error) fs::remove_all(entry, error);
  }
}

}  // namespace

Key& Key::add(std::string_view text) {
  digests_ += fmt::format("{:x}.{:x},", text.size(), std::hash<std::string_view>()(text));
  return *this;
}

std::string Key::text() const { return fmt::format("{:016x}", std::hash<std::string>()(digests_)); }

Cache::Cache() : directory_(lasting_directory()) {
  if (directory_.empty()) {
    directory_ = scratch_.emplace().path();
    return;
  }
  prune(directory_);
  scratch_.emplace(directory_);
}

fs::path Cache::get(const std::string& name, const std::function<void(const fs::path&)>& make) {
  const fs::path path = directory_ / name;
  const auto provide = [&] {
    std::error_code error;
    fs::last_write_time(path, fs::file_time_type::clock::now(), error);
    if (fs::exists(path)) return;
    const fs::path draft = *scratch_ / ("draft-" + name);
    make(draft);
    fs::rename(draft, path, error);  // Fails harmlessly if another process has made the same directory.
    if (!fs::exists(path)) throw Error(fmt::format("cannot write {}: {}", path.string(), error.message()));
  };
  std::packaged_task<void()> task(provide);
  std::unique_lock lock(mutex_);
  const auto [entry, first] = made_.try_emplace(name, task.get_future());
  const std::shared_future<void> made = entry->second;
  lock.unlock();
  if (first) task();
  made.get();
  return path;
}

}  // namespace npuref::cann
