#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "npuref/io/temporary_directory.h"

namespace npuref::cann {

// Names a build product by everything that went into it.
class Key {
 public:
  Key& add(std::string_view text);
  std::string text() const;

 private:
  std::string digests_;
};

// Build products, kept between runs in $NPUREF_CACHE_DIR, $XDG_CACHE_HOME/npuref or ~/.cache/npuref, or for
// this run alone if that cannot be written. Threads and processes may share it.
class Cache {
 public:
  // Opening it removes what has not been used for two weeks.
  Cache();

  // The file or directory of that name. If it is not there, `make` writes it at the path it is given, and
  // it appears whole. What `make` throws reaches everyone who asks for that name in this run.
  std::filesystem::path get(const std::string& name,
                            const std::function<void(const std::filesystem::path&)>& make);

 private:
  std::filesystem::path directory_;
  std::optional<io::TemporaryDirectory> scratch_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<void>> made_;
};

}  // namespace npuref::cann
