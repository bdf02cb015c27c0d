#include "npuref/cann/compiler.h"

#include <fmt/format.h>

#include <cstdlib>
#include <iterator>
#include <sstream>

#include "npuref/io/output_file.h"
#include "npuref/io/process.h"

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

constexpr const char* kSanitizers = "-fsanitize=address,undefined";
constexpr const char* kPrelude = "npuref_prelude.h";

Command words_of(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  std::istringstream text(value == nullptr || *value == '\0' ? otherwise : value);
  return {std::istream_iterator<std::string>(text), {}};
}

Command joined(Command command, const Command& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

Command include_flags(const Paths& directories) {
  Command flags;
  for (const fs::path& directory : directories) flags.push_back("-I" + directory.string());
  return flags;
}

// Unoptimised code compiles fastest and keeps each read that the source has. DWARF 4 suits any addr2line.
Command flags_for(Role role) {
  if (role == Role::Declarative) return {"-O0"};
  return {"-O0",
          "-gdwarf-4",
          "-g1",
          kSanitizers,
          "-fno-sanitize=vptr,alignment",
          "-fsanitize-coverage=trace-pc,trace-cmp"};
}

// Plain messages, since the linker's are read for the names it lacks.
io::Completed run_tool(const Command& command) { return io::run_process(command, io::kNever, {"LC_ALL=C"}); }

std::string version_of(const Command& driver) {
  try {
    const io::Completed result = run_tool(joined(driver, {"--version"}));
    if (!result.status.ok()) throw Error(fmt::format("{} {}", driver.at(0), result.status.describe()));
    return result.log;
  } catch (const std::exception& error) {
    throw Error(fmt::format("checking a shape function needs a C++ compiler; install g++ or set CXX ({})",
                            error.what()));
  }
}

}  // namespace

Compiler::Compiler(int jobs, bool precompile)
    : kit_(cache_),
      driver_(words_of("CXX", "c++")),
      user_flags_(words_of("CXXFLAGS", "")),
      version_(version_of(driver_)),
      precompile_(precompile),
      slots_(jobs) {}

// Ours come last: a user's -O2 or -Werror is meant for their own build.
Command Compiler::compile_command(const Command& flags) const {
  return joined(joined(joined(driver_, {"-std=c++17"}), user_flags_),
                joined({"-w", "-fno-pie", "-pipe"}, flags));
}

Key Compiler::key_of(const Command& command) const {
  Key key;
  key.add(version_).add(kit_.standin.native());
  for (const std::string& word : command) key.add(word);
  return key;
}

void Compiler::run(Command command, const Command& more) {
  command = joined(std::move(command), more);
  slots_.acquire();
  const std::shared_ptr<void> slot(nullptr, [this](void*) { slots_.release(); });
  const io::Completed result = run_tool(command);
  if (result.status.ok()) return;
  throw BuildError(result.log.empty() ? fmt::format("{} {}", command[0], result.status.describe())
                                      : result.log);
}

// GCC and Clang both look beside a header given to -include for its precompiled form.
fs::path Compiler::prelude(const Command& flags) {
  if (!precompile_) return kit_.standin / kPrelude;
  const Command command = compile_command(flags);
  const fs::path directory = cache_.get("prelude-" + key_of(command).text(), [&](const fs::path& draft) {
    io::make_directories(draft);
    fs::copy_file(kit_.standin / kPrelude, draft / kPrelude);
    run(command, {"-x", "c++-header", kit_.standin / kPrelude, "-o", (draft / kPrelude).string() + ".gch"});
  });
  return directory / kPrelude;
}

fs::path Compiler::compile(const Source& source, Role role) {
  const Command command = compile_command(flags_for(role));
  return cache_.get(key_of(command).add(source.key).text() + ".o", [&](const fs::path& object) {
    Command search = joined(include_flags(source.include_dirs), include_flags(kit_.include_dirs()));
    search = joined(search, {"-include", prelude(flags_for(role))});
    // A prototype header may count on its includer for the macros.
    if (source.file.extension() == ".h") search = joined(search, {"-include", "graph/operator_reg.h"});
    const Command rest = {"-x", "c++", "-c", source.file, "-o", object};
    try {
      run(joined(command, search), rest);
    } catch (const BuildError& as_written) {
      try {
        run(joined(joined(command, search), {"-include", "npuref_everything.h"}), rest);
      } catch (const BuildError&) {
        throw BuildError(as_written.what());
      }
    }
  });
}

// Several files as one unit, so that the standard headers are read once.
fs::path Compiler::host_object(const std::vector<std::string>& files, const std::string& optimisation) {
  Command command = compile_command({optimisation, "-g0", "-I" + kit_.standin.string(), "-c"});
  for (const std::string& file : files) {
    if (&file != &files.back()) command.emplace_back("-include");
    command.push_back(kit_.host / file);
  }
  return cache_.get(key_of(command).text() + ".o",
                    [&](const fs::path& object) { run(command, {"-o", object}); });
}

Paths Compiler::host_objects() {
  auto declarations = std::async(std::launch::async, [&] {
    return host_object({"definition.cpp", "prototype.cpp", "registry.cpp"}, "-O0");
  });
  return {
      host_object({"context.cpp", "helpers.cpp", "invoke.cpp", "shape.cpp", "text.cpp", "server.cpp"}, "-O1"),
      declarations.get()};
}

// Fixed addresses let addr2line read them. Files that CANN keeps in separate libraries may repeat a name.
fs::path Compiler::link(const Paths& objects, bool allow_undefined) {
  Command command =
      joined(joined(driver_, user_flags_), {kSanitizers, "-no-pie", "-Wl,--allow-multiple-definition"});
  if (allow_undefined) command.emplace_back("-Wl,--unresolved-symbols=ignore-all");
  command.insert(command.end(), objects.begin(), objects.end());
  return cache_.get(key_of(command).text() + ".host",
                    [&](const fs::path& program) { run(command, {"-o", program}); });
}

}  // namespace npuref::cann
