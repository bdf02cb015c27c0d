#pragma once

#include <filesystem>
#include <string>

#include "npuref/cann/repository.h"

namespace npuref::cann {

// An earlier revision lies in a temporary copy, and is compiled as if it lay in the work tree. What is the
// same in both then has one entry in the cache.
struct Relocation {
  std::filesystem::path copy;  // empty for the work tree itself
  std::filesystem::path original;

  std::filesystem::path to_original(const std::filesystem::path& path) const;
  std::filesystem::path to_copy(const std::filesystem::path& path) const;
};

// A user's file, with all that compiling it takes.
struct Source {
  std::filesystem::path file;
  Paths include_dirs;                // in search order, before the stand-in's
  Paths last_dirs;                   // after the stand-in's
  Paths headers;                     // the user's own that it may include
  std::string key;                   // changes with the text or place of any of these
  std::vector<std::string> unfound;  // includes that name none of them; an empty name is a macro's
  Relocation relocation;
};

struct IncludeSearch {
  Paths given;  // by -I; these come first
  Paths standin;
  Paths last;  // by CPATH
  Relocation relocation;

  // The same search, within a copy.
  IncludeSearch relocated(const Relocation& to) const;
};

// Follows the file's includes. One that is in none of the usual places is looked for in the whole repository.
Source resolve_source(const std::filesystem::path& file, Repository& repository, const IncludeSearch& search);

}  // namespace npuref::cann
