#include "npuref/cann/includes.h"

#include <algorithm>
#include <chrono>
#include <optional>

#include "npuref/cann/cache.h"
#include "npuref/cann/source_text.h"

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;

// Where CANN's repositories keep headers: each folder above the file, and its `common`.
Paths usual_places(const fs::path& file, const fs::path& root) {
  Paths places;
  for (fs::path directory = file.parent_path();; directory = directory.parent_path()) {
    places.push_back(directory);
    for (const char* below : {"common/inc", "common/include"}) {
      if (fs::is_directory(directory / below)) places.push_back(directory / below);
    }
    if (directory == root || !directory.has_relative_path()) return places;
  }
}

std::optional<fs::path> find_in(const Paths& directories, const std::string& name) {
  for (const fs::path& directory : directories) {
    std::error_code ignored;
    if (fs::is_regular_file(directory / name, ignored)) return fs::canonical(directory / name);
  }
  return std::nullopt;
}

class Resolver {
 public:
  Resolver(const fs::path& file, Repository& repository, const IncludeSearch& search)
      : repository_(repository), search_(search), source_{.file = file, .include_dirs = search.given} {
    std::ranges::copy(usual_places(file, repository.root()), std::back_inserter(source_.include_dirs));
  }

  // A directory found late can change what an earlier name means, so the walk repeats until none is added.
  Source resolve() {
    for (std::size_t known = 0; known != source_.include_dirs.size();) {
      known = source_.include_dirs.size();
      key_ = {};
      source_.headers.clear();
      visit(source_.file);
    }
    for (const fs::path& directory : source_.include_dirs) key_.add(directory.native());
    source_.key = key_.text();
    return source_;
  }

 private:
  void visit(const fs::path& file) {
    const std::string text = read_source(file);
    key_.add(file.native()).add(text);
    for (const IncludeDirective& directive : include_directives(text)) {
      if (directive.name.empty()) {  // What it includes is unknown, so no earlier build can be trusted.
        key_.add(std::to_string(std::chrono::system_clock::now().time_since_epoch().count()));
        continue;
      }
      const std::optional<fs::path> header = find(directive, file);
      if (!header || std::ranges::count(source_.headers, *header) > 0) continue;
      source_.headers.push_back(*header);
      visit(*header);
    }
  }

  std::optional<fs::path> find(const IncludeDirective& directive, const fs::path& from) {
    const std::string& name = directive.name;
    if (auto beside = directive.quoted ? find_in({from.parent_path()}, name) : std::nullopt) return beside;
    if (auto listed = find_in(source_.include_dirs, name)) return listed;
    const bool standard = !directive.quoted && name.find('/') == std::string::npos;
    if (standard || find_in(search_.standin, name)) return std::nullopt;
    const std::string suffix = "/" + name;
    const Paths found =
        repository_.find(from, [&](const fs::path& file) { return file.native().ends_with(suffix); });
    if (found.empty()) return std::nullopt;
    source_.include_dirs.emplace_back(found[0].native().substr(0, found[0].native().size() - suffix.size()));
    return found[0];
  }

  Repository& repository_;
  const IncludeSearch& search_;
  Source source_;
  Key key_;
};

}  // namespace

Source resolve_source(const fs::path& file, Repository& repository, const IncludeSearch& search) {
  return Resolver(file, repository, search).resolve();
}

}  // namespace npuref::cann
