#pragma once

#include <semaphore>
#include <string>
#include <unordered_map>
#include <vector>

#include "npuref/cann/cache.h"
#include "npuref/cann/includes.h"
#include "npuref/cann/kit.h"
#include "npuref/core/error.h"

namespace npuref::cann {

// The compiler or linker failed; the message is what it printed.
class BuildError : public Error {
 public:
  using Error::Error;
};

enum class Role {
  Checked,      // run under the sanitizers, with coverage
  Declarative,  // a definition or prototype, run once to learn a signature
};

// The user's compiler ($CXX, or c++, with $CXXFLAGS), behind the cache. Threads may share it.
class Compiler {
 public:
  // At most `jobs` commands run at once.
  explicit Compiler(int jobs);

  // It pays when there are many files. Call it before compiling any.
  void precompile_headers() { precompile_ = true; }

  const Kit& kit() const { return kit_; }

  // Where headers are looked for: `given`, and what the environment tells the compiler.
  IncludeSearch include_search(const Paths& given) const;

  // A header of this text, in the cache.
  Source header_of(const std::string& text);

  // Each gives a file in the cache, or throws BuildError.
  std::filesystem::path compile(const Source& source, Role role);
  Paths host_objects();
  std::filesystem::path link(const Paths& objects, bool allow_undefined);

 private:
  using Command = std::vector<std::string>;

  Command compile_command(const Command& flags) const;
  std::filesystem::path prelude(const Command& flags);
  std::filesystem::path host_object(const std::vector<std::string>& files, const std::string& optimisation);
  std::filesystem::path object(Key key, const Relocation& relocation,
                               const std::function<void(const Command&)>& build);
  std::string digest_of(const std::string& inputs, const Relocation& relocation);
  Key key_of(const Command& command) const;
  void run(Command command, const Command& more);

  Cache cache_;
  Kit kit_;
  Command driver_;
  Command user_flags_;
  Paths flag_dirs_;  // taken out of user_flags_
  std::string version_;
  bool precompile_ = false;
  std::counting_semaphore<> slots_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::string> digests_;  // by path
};

}  // namespace npuref::cann
