#pragma once

#include <filesystem>
#include <string>

#include "npuref/cann/repository.h"

namespace npuref::cann {

// A user's file, with all that compiling it takes.
struct Source {
  std::filesystem::path file;
  Paths include_dirs;  // in search order, before the stand-in's
  Paths headers;       // the user's own that it may include
  std::string key;     // changes with the text or place of any of these
};

struct IncludeSearch {
  Paths given;    // by -I; these come first
  Paths standin;  // these come last
};

// Follows the file's includes. One that is in none of the usual places is looked for in the whole repository.
Source resolve_source(const std::filesystem::path& file, Repository& repository, const IncludeSearch& search);

}  // namespace npuref::cann
