#include "npuref/cann/changes.h"

#include <algorithm>

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;

bool is_code(const fs::path& file) {
  static const std::set<fs::path> kOthers = {".md", ".json", ".py",  ".csv",  ".txt", ".cmake",
                                             ".sh", ".ini",  ".png", ".yaml", ".yml"};
  return !kOthers.contains(file.extension());
}

bool is_host_code(const fs::path& file) {
  const std::string& path = file.native();
  return is_translation_unit(file) && path.find("/op_kernel") == std::string::npos;
}

}  // namespace

Changes::Changes(const Revision& revision, ProgramBuilder& builder) : revision_(revision), builder_(builder) {
  std::set<std::string> headers;
  fs::path some_header;
  for (const fs::path& path : revision.changed()) {
    if (!is_code(path)) continue;

    if (!fs::exists(path)) removed_.insert(path.filename());
    if (is_host_code(path) &&
        path.native().find("/tests/", revision.relocation().original.native().size()) == std::string::npos) {
      add_definitions_in(path);
      add_definitions_in(revision.relocation().to_copy(path));
      clues_.insert(path.filename());
      for (const fs::path& header : fs::exists(path) ? builder.resolve(path).headers : Paths()) {
        const std::set<std::string>& declared =
            builder.repository_of(path).text_of(header).functions.declared;
        has_headers_ |= std::ranges::find_first_of(declared, functions_) != declared.end();
      }
    } else if (!is_translation_unit(path) && path.has_extension()) {
      headers.insert(path.filename());
      some_header = path;
    }
  }
  // A definition's constructor bears its operator's name.
  clues_.insert(functions_.begin(), functions_.end());
  if (headers.empty()) return;
  has_headers_ = true;
  for (const fs::path& file : builder.repository_of(some_header).find(some_header, is_host_code)) {
    const std::string text = read_source(file);
    if (std::ranges::any_of(headers,
                            [&](const std::string& name) { return text.find(name) != std::string::npos; }))
      add_definitions_in(file);
  }
}

void Changes::add_definitions_in(const fs::path& file) {
  if (fs::is_regular_file(file)) functions_.merge(function_names(read_source(file)).defined);
}

// Following every file's includes takes seconds, which a change to a few .cpp files need not wait for.
bool Changes::is_near(const fs::path& file) const {
  const fs::path folder = operator_directory(file);
  const fs::path real = fs::weakly_canonical(folder);
  const auto inside = [&](const fs::path& path) {
    return is_code(path) && (is_within(path, folder) || is_within(path, real));
  };
  if (has_headers_ || std::ranges::any_of(revision_.changed(), inside)) return true;
  const std::string text = clues_.empty() ? "" : read_source(file);
  return std::ranges::any_of(clues_,
                             [&](const std::string& clue) { return text.find(clue) != std::string::npos; });
}

bool Changes::reach_source(const Source& source) const {
  const auto changed = [&](const fs::path& path) {
    return revision_.changed().contains(path) || removed_.contains(path.filename());
  };
  const auto gone = [&](const std::string& name) {
    return name.empty() || removed_.contains(fs::path(name).filename());
  };
  return revision_.changed().contains(source.file) ||
         revision_.changed().contains(fs::weakly_canonical(source.file)) ||
         std::ranges::any_of(source.headers, changed) || std::ranges::any_of(source.unfound, gone);
}

bool Changes::may_reach(const fs::path& file) const {
  if (reach_golden(file) || revision_.changed().contains(file)) return true;
  if (!is_near(file)) return false;
  const fs::path folder = operator_directory(file);
  const auto lost = [&](const fs::path& path) {
    return is_within(path, folder) && is_code(path) && !fs::exists(path);
  };
  if (std::ranges::any_of(revision_.changed(), lost)) return true;

  // The linker looks for what the sources declare and do not define: first beside a header, then anywhere.
  Repository& repository = builder_.repository_of(file);
  std::vector<Source> sources = builder_.sources_of(file);
  std::set<fs::path> seen;
  FunctionNames names;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (reach_source(sources[i])) return true;
    Paths parts = sources[i].headers;
    parts.push_back(sources[i].file);
    for (const fs::path& part : parts) {
      if (!seen.insert(part).second) continue;
      const FunctionNames& more = repository.text_of(part).functions;
      names.declared.insert(more.declared.begin(), more.declared.end());
      names.defined.insert(more.defined.begin(), more.defined.end());
      const fs::path beside = fs::path(part).replace_extension(".cpp");
      if (beside != part && !more.declared.empty() && fs::exists(beside))
        sources.push_back(builder_.resolve(beside));
    }
  }
  return std::ranges::any_of(names.declared, [&](const std::string& name) {
    return functions_.contains(name) && !names.defined.contains(name);
  });
}

bool Changes::reach_golden(const fs::path& file) const {
  const fs::path folder = operator_directory(file);
  return std::ranges::any_of(revision_.changed(), [&](const fs::path& path) {
    return path.native().ends_with(".py") && is_within(path, folder);
  });
}

}  // namespace npuref::cann
