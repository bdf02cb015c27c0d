#include "npuref/cann/includes.h"

#include <unistd.h>

#include <algorithm>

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
    const std::string found = name.starts_with('/') ? name : directory.native() + "/" + name;
    if (access(found.c_str(), F_OK) != 0 || fs::is_directory(found)) continue;
    // As for the compiler, a header that is a link includes what lies beside the link.
    return fs::canonical(fs::path(found).parent_path()) / fs::path(found).filename();
  }
  return std::nullopt;
}

class Resolver {
 public:
  Resolver(const fs::path& file, Repository& repository, const IncludeSearch& search)
      : repository_(repository),
        search_(search),
        source_{.file = file,
                .include_dirs = search.given,
                .last_dirs = search.last,
                .relocation = search.relocation} {
    std::ranges::copy(usual_places(file, repository.root()), std::back_inserter(source_.include_dirs));
    // An operator's folder may be a link into another repository, whose headers it uses.
    const fs::path real = fs::weakly_canonical(file.parent_path()) / file.filename();
    if (real != file)
      std::ranges::copy(usual_places(real, repository_root(real)), std::back_inserter(source_.include_dirs));
  }

  // A directory found late can change what an earlier name means, so the walk repeats until none is added.
  Source resolve() {
    for (std::size_t known = 0; known != source_.include_dirs.size();) {
      known = source_.include_dirs.size();
      key_ = {};
      source_.headers.clear();
      source_.unfound.clear();
      visit(source_.file);
    }
    for (const Paths* directories : {&source_.include_dirs, &source_.last_dirs}) {
      for (const fs::path& directory : *directories)
        key_.add(search_.relocation.to_original(directory).native());
    }
    source_.key = key_.text();
    return source_;
  }

 private:
  void visit(const fs::path& file) {
    const Repository::Text& text = repository_.text_of(file);
    key_.add(search_.relocation.to_original(file).native()).add(text.digest);
    for (const IncludeDirective& directive : text.includes) {
      const std::optional<fs::path> header = directive.name.empty() ? std::nullopt : find(directive, file);
      if (!header) source_.unfound.push_back(directive.name);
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
    if (find_in(search_.standin, name)) return std::nullopt;
    if (auto last = find_in(search_.last, name); last || standard) return last;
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

fs::path moved(const fs::path& path, const fs::path& from, const fs::path& to) {
  return is_within(path, from) ? fs::path(to.native() + path.native().substr(from.native().size())) : path;
}

}  // namespace

fs::path Relocation::to_original(const fs::path& path) const {
  return copy.empty() ? path : moved(path, copy, original);
}
fs::path Relocation::to_copy(const fs::path& path) const {
  return copy.empty() ? path : moved(path, original, copy);
}

IncludeSearch IncludeSearch::relocated(const Relocation& to) const {
  IncludeSearch search{given, standin, last, to};
  for (Paths* directories : {&search.given, &search.last}) {
    for (fs::path& directory : *directories) directory = to.to_copy(directory);
  }
  return search;
}

Source resolve_source(const fs::path& file, Repository& repository, const IncludeSearch& search) {
  return Resolver(file, repository, search).resolve();
}

}  // namespace npuref::cann
