#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "npuref/cann/compiler.h"
#include "npuref/cann/source_text.h"

namespace npuref::cann {

// A shape function's file, linked into the host with whatever else it needs.
struct Program {
  std::filesystem::path executable;
  std::filesystem::path file;
  Paths linked;                       // the user's further files: dtype functions and helpers
  Paths definitions;                  // definitions and prototypes
  Literals literals;                  // of the code under test
  Restrictions restrictions;          // of the prototypes
  bool asks_chip = false;             // that code names the platform query
  std::vector<std::string> failures;  // what the compiler said of files that were left out
  std::vector<std::string> notes;     // of what was left out and can be done without
  std::string unresolved;             // what the linker said, if some function was found nowhere
};

// Threads may share it.
class ProgramBuilder {
 public:
  // An operator for which `has_signature` holds needs no definition.
  ProgramBuilder(Compiler& compiler, IncludeSearch search,
                 std::function<bool(const std::string&)> has_signature)
      : compiler_(compiler), search_(std::move(search)), has_signature_(std::move(has_signature)) {}

  // Throws BuildError if the file itself does not compile.
  Program build(const std::filesystem::path& file);

  // What building it starts from, without the helpers that only the linker asks for. Nothing is compiled.
  std::vector<Source> sources_of(const std::filesystem::path& file);
  Source resolve(const std::filesystem::path& file) {
    return resolve_source(file, repository_of(file), search_);
  }
  Repository& repository_of(const std::filesystem::path& file);

 private:
  Compiler& compiler_;
  IncludeSearch search_;
  std::function<bool(const std::string&)> has_signature_;
  std::mutex mutex_;
  std::map<std::filesystem::path, Repository> repositories_;
};

}  // namespace npuref::cann
