#include "npuref/properties/shapes/roster.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/io/text.h"
#include "npuref/properties/shapes/case_text.h"

namespace npuref::shape_check {
namespace {

namespace fs = std::filesystem;

std::string without_underscores(std::string_view name) {
  std::string text(name);
  std::erase(text, '_');
  return text;
}

}  // namespace

bool name_matches(const std::string& pattern, std::string_view name) {
  return fnmatch(without_underscores(pattern).c_str(), without_underscores(name).c_str(), FNM_CASEFOLD) == 0;
}

Roster::Roster(const cann::Paths& files) {
  for (const fs::path& file : files) {
    Entry& entry = entries_[file];
    try {
      const std::string text = cann::read_source(file);
      entry.names = cann::registered_names(text);
      if (entry.names.empty() || text.find("#define") != std::string::npos) entry.text = text;
    } catch (const Error&) {  // Checking the file will say why.
      continue;
    }
  }
}

bool Roster::may_hold(const fs::path& file, const std::string& pattern) const {
  const auto& [names, text] = entries_.at(file);
  const std::string stem = file.stem().string();
  return std::ranges::any_of(names, [&](const std::string& name) { return name_matches(pattern, name); }) ||
         (names.empty() && name_matches(pattern, stem.substr(0, stem.rfind("_infer")))) ||
         cann::mentions(text, pattern);
}

void Roster::require_names_in(const Options& options) const {
  const auto exists = [&](const std::string& pattern) {
    return std::ranges::any_of(entries_, [&](const auto& entry) { return may_hold(entry.first, pattern); });
  };
  for (const std::string& pattern : options.only) {
    if (!exists(pattern))
      throw Error(fmt::format("no operator named {} has a shape function there", pattern));
  }
  std::vector<std::string> texts = options.hints;
  texts.push_back(options.replay);
  for (const std::string& text : texts) {
    const std::string name(operator_named_in(text));
    if (name.empty() || (exists(name) && name.find_first_of("*?") == std::string::npos)) continue;
    throw Error(fmt::format("no operator named {} has a shape function there, so {} cannot be used", name,
                            io::excerpt(text)));
  }
}

std::string Roster::name_for(const fs::path& file) const {
  const std::vector<std::string>& names = entries_.at(file).names;
  return names.size() == 1 ? names[0] : file.stem().string();
}

std::string Roster::distinct_name(const fs::path& file, const std::string& name) const {
  const fs::path folder = cann::operator_directory(file);
  fs::path top = folder;
  bool has_rival = false;
  bool shares_folder = false;
  for (const auto& [other, entry] : entries_) {
    if (other == file || (std::ranges::count(entry.names, name) == 0 && other.stem() != name)) continue;
    has_rival = true;
    shares_folder |= cann::operator_directory(other) == folder;
    while (!cann::is_within(other, top)) top = top.parent_path();
  }
  if (!has_rival) return name;
  return fmt::format("{} ({})", name,
                     (shares_folder || top == folder ? file : folder).lexically_relative(top).string());
}

}  // namespace npuref::shape_check
