#include "npuref/cann/compiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <utility>

#include "npuref/io/output_file.h"
#include "npuref/io/process.h"
#include "npuref/io/text.h"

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

// Takes each `-I DIR` out of the flags. The compiler passes over one that does not exist.
Paths take_include_dirs(Command& flags) {
  Paths directories;
  Command others;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (!flags[i].starts_with("-I")) {
      others.push_back(flags[i]);
    } else {
      directories.push_back(fs::weakly_canonical(
          fs::absolute(flags[i] == "-I" && i + 1 < flags.size() ? flags[++i] : flags[i].substr(2))));
    }
  }
  flags = std::move(others);
  return directories;
}

// The files in a rule that -MD wrote, a line each.
std::string inputs_in(std::string_view rule, const Relocation& relocation) {
  std::string lines;
  std::string path;
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      path += rule[++i];
    } else if (rule[i] != ' ' && rule[i] != '\n' && pair != "\\\n") {
      path += rule[i];
    } else if (!path.empty()) {
      lines += relocation.to_original(fs::absolute(std::exchange(path, ""))).native() + "\n";
    }
  }
  return lines;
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

Compiler::Compiler(int jobs)
    : kit_(cache_),
      driver_(words_of("CXX", "c++")),
      user_flags_(words_of("CXXFLAGS", "")),
      flag_dirs_(take_include_dirs(user_flags_)),
      version_(version_of(driver_)),

      slots_(jobs) {}

IncludeSearch Compiler::include_search(const Paths& given) const {
  IncludeSearch search{.given = flag_dirs_, .standin = kit_.include_dirs()};
  for (const fs::path& directory : given) {
    if (!fs::is_directory(directory))
      throw Error(fmt::format("-I {}: no such directory", directory.string()));
    search.given.push_back(fs::canonical(directory));
  }
  const char* path = std::getenv("CPATH");
  for (const std::string_view directory : io::split(path == nullptr ? "" : path, ':')) {
    search.last.push_back(fs::weakly_canonical(fs::current_path() / directory));
  }
  return search;
}

Source Compiler::header_of(const std::string& text) {
  const std::string key = Key().add(text).text();
  return {.file = cache_.get(key + ".h", [&](const fs::path& draft) { io::write_file(draft, text); }),
          .key = key};
}

// Ours come last: a user's -O2 or -Werror is meant for their own build.
Command Compiler::compile_command(const Command& flags) const {
  return joined(joined(joined(driver_, {"-std=c++17"}), user_flags_),
                joined({"-w", "-fno-pie", "-pipe"}, flags));
}

Key Compiler::key_of(const Command& command) const {
  Key key;
  key.add(version_).add(kit_.standin.native());
  for (const std::string& word : command) {
    key.add(word);
    // The same relative path names other files from another directory.
    if (!word.starts_with('/') && std::ranges::count(user_flags_, word) > 0 &&
        (word.starts_with("-i") || word.starts_with('@')))
      key.add(fs::current_path().native());
  }
  for (const std::string& word : words_of("CPLUS_INCLUDE_PATH", "")) key.add(word);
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
  // What the user's flags force into a unit would be frozen with it.
  const auto forces = [](const std::string& flag) {
    return flag.starts_with("-include") || flag.starts_with("-imacros");
  };
  if (!precompile_ || std::ranges::any_of(user_flags_, forces)) return kit_.standin / kPrelude;
  const Command command = compile_command(flags);
  const fs::path directory = cache_.get("prelude-" + key_of(command).text(), [&](const fs::path& draft) {
    io::make_directories(draft);
    fs::copy_file(kit_.standin / kPrelude, draft / kPrelude);
    run(command, {"-x", "c++-header", kit_.standin / kPrelude, "-o", (draft / kPrelude).string() + ".gch"});
  });
  return directory / kPrelude;
}

std::string Compiler::digest_of(const std::string& inputs, const Relocation& relocation) {
  Key key;
  const std::scoped_lock lock(mutex_);
  for (const std::string_view input : io::split(inputs, '\n')) {
    if (input.empty()) continue;
    const auto [entry, fresh] = digests_.try_emplace(
        relocation.copy.empty() ? std::string(input) : relocation.to_copy(input).native());
    std::error_code ignored;
    if (fresh && fs::is_regular_file(entry->first, ignored))
      entry->second = Key().add(read_source(entry->first)).text();
    key.add(entry->second);
  }
  return key.text();
}

// Only the compiler knows all that it reads. So an entry lists those files with a digest of their texts; if
// they now have another, that leads to the next entry.
fs::path Compiler::object(Key key, const Relocation& relocation,
                          const std::function<void(const Command&)>& build) {
  while (true) {
    const fs::path entry = cache_.get("object-" + key.text(), [&](const fs::path& draft) {
      io::make_directories(draft);
      build({"-MD", "-MT", "object", "-MF", draft / "inputs", "-o", draft / "object.o"});
      const std::string inputs = inputs_in(read_source(draft / "inputs"), relocation);
      io::write_file(draft / "inputs", inputs);
      io::write_file(draft / "digest", digest_of(inputs, relocation));
    });
    const std::string digest = digest_of(read_source(entry / "inputs"), relocation);
    if (digest == read_source(entry / "digest")) return entry / "object.o";
    key.add(digest);
  }
}

fs::path Compiler::compile(const Source& source, Role role) {
  const Command command = compile_command(flags_for(role));
  const Relocation& relocation = source.relocation;
  return object(key_of(command).add(source.key), relocation, [&](const Command& output) {
    Command search = joined(include_flags(source.include_dirs), include_flags(kit_.include_dirs()));
    search = joined(joined(search, include_flags(source.last_dirs)), {"-include", prelude(flags_for(role))});
    if (!relocation.copy.empty())
      search.push_back(
          fmt::format("-ffile-prefix-map={}={}", relocation.copy.string(), relocation.original.string()));
    // A prototype header may count on its includer for the macros.
    if (source.file.extension() == ".h") search = joined(search, {"-include", "graph/operator_reg.h"});
    const Command rest = joined({"-x", "c++", "-c", source.file}, output);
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
  return object(key_of(command), {},
                [&](const Command& output) { run(joined(command, include_flags(flag_dirs_)), output); });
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
