#pragma once

#include <map>

#include "npuref/cann/repository.h"
#include "npuref/properties/shapes/check.h"

namespace npuref::shape_check {

// Which operators lie in which files, told from their text. It is the same in every shard.
class Roster {
 public:
  explicit Roster(const cann::Paths& files);

  // Whether the file may register an operator that `pattern` names.
  bool may_hold(const std::filesystem::path& file, const std::string& pattern) const;

  // Throws Error if the options name an operator that no file has.
  void require_names_in(const Options& options) const;

  // For a result of the whole file.
  std::string name_for(const std::filesystem::path& file) const;

  // The name, with its place if several files register it. CI systems keep only one result of a name.
  std::string distinct_name(const std::filesystem::path& file, const std::string& name) const;

 private:
  struct Entry {
    std::vector<std::string> names;
    std::string text;  // only if a macro may register more
  };

  std::map<std::filesystem::path, Entry> entries_;
};

// Letter case and underscores do not count; * and ? stand for any text and any letter.
bool name_matches(const std::string& pattern, std::string_view name);

}  // namespace npuref::shape_check
