#include "npuref/cann/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "npuref/core/signature.h"

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_named_for(const fs::path& path, const std::string& op, std::string_view suffix) {
  std::string_view name = path.native();
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  return same_name(name.substr(name.rfind('/') + 1), op);
}

// One file of a program.
struct Ingredient {
  fs::path file;
  Role role;
  std::string excerpt;  // if only this much of it is wanted
};
using Ingredients = std::vector<Ingredient>;

// The definition, then the prototype, that the folder of `file` has for `op`: by name, or else by text.
Ingredients declarations_beside(const fs::path& file, const std::string& op) {
  Ingredients declarations;
  for (const std::string_view suffix : {"_def.cpp", "_proto.h"}) {
    Paths found = operator_files(file, [&](const fs::path& path) {
      return is_named_for(path, op, suffix) ||
             (path.native().ends_with(suffix) && mentions(read_source(path), op));
    });
    // An operator that also runs on the AI CPU has a second definition; the one in op_host is the fuller.
    std::ranges::stable_partition(
        found, [](const fs::path& path) { return path.parent_path().filename() == "op_host"; });
    std::ranges::stable_partition(found,
                                  [&](const fs::path& path) { return is_named_for(path, op, suffix); });
    if (!found.empty()) declarations.push_back({found[0], Role::Declarative});
  }
  return declarations;
}

// Both come from one folder, since two folders may hold different operators of one name. Failing both, its
// part of a header that collects prototypes, or the only definition in the operator's folder.
Ingredients find_declarations(const fs::path& file, Repository& repository, const std::string& op) {
  if (Ingredients own = declarations_beside(file, op); !own.empty()) return own;
  Paths found = repository.find(file, [&](const fs::path& path) {
    return is_named_for(path, op, "_def.cpp") || is_named_for(path, op, "_proto.h");
  });
  if (!found.empty()) {
    const fs::path host = found[0].parent_path().parent_path() / "op_host";
    return declarations_beside(fs::is_directory(host) ? host / found[0].filename() : found[0], op);
  }
  found = repository.find(file, [&](const fs::path& path) {
    return path.native().ends_with(".h") && contains(path.filename().native(), "proto") &&
           contains(read_source(path), "REG_OP(" + op + ")");
  });
  for (const fs::path& header : found) {
    const std::string prototype(prototype_in(read_source(header), op));
    if (!prototype.empty()) return {{header, Role::Declarative, "namespace ge {\n" + prototype + "\n}\n"}};
  }
  found = operator_files(file, [](const fs::path& path) { return path.native().ends_with("_def.cpp"); });
  return found.size() == 1 ? Ingredients{{found[0], Role::Declarative}} : Ingredients();
}

// Files beside the shape function that register more for its operators, such as a dtype function.
Paths find_registrations(const fs::path& file, const std::vector<std::string>& ops) {
  return operator_files(file, [&](const fs::path& path) {
    const std::string name = path.filename().string();
    if (path == file || path.extension() != ".cpp" || !contains(name, "infer")) return false;
    const std::string text = read_source(path);
    const std::vector<std::string> names = registered_names(text);
    const bool rival = name.ends_with("_infershape.cpp") && registers_shape_function(text);
    return !rival && std::ranges::find_first_of(names, ops) != names.end();
  });
}

Ingredients ingredients_of(const fs::path& file, Repository& repository,
                           const std::function<bool(const std::string&)>& has_signature) {
  Ingredients all = {{file, Role::Checked}};
  const std::string text = read_source(file);
  std::vector<std::string> ops = registered_names(text);
  for (const fs::path& other : find_registrations(file, ops)) all.push_back({other, Role::Checked});
  const bool ops_by_macro = ops.empty() || contains(text, "#define");
  std::erase_if(ops, has_signature);
  // Where a macro does the registering, the file's name is the best guess at the operator's.
  if (ops_by_macro) {
    const std::string stem = file.stem().string();
    if (const std::string op = stem.substr(0, stem.rfind("_infer")); !has_signature(op)) ops.push_back(op);
  }
  for (const std::string& op : ops)
    std::ranges::move(find_declarations(file, repository, op), std::back_inserter(all));
  return all;
}

// The unqualified names in GNU ld's, gold's and LLD's messages.
std::set<std::string> undefined_names(const std::string& log) {
  std::set<std::string> names;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    for (const std::string_view lead : {"undefined reference to ", "undefined symbol:"}) {
      if (!contains(line, lead)) continue;
      std::string name = line.substr(line.find(lead) + lead.size() + 1);
      name = name.substr(0, name.find_first_of("(<['"));
      const bool canns_own = name.starts_with("ge::") || name.starts_with("gert::") ||
                             name.starts_with("fe::") || name.starts_with("platform_ascendc::");
      if (!canns_own) names.insert(name.substr(name.find_last_of(": ") + 1));
    }
  }
  return names;
}

// One build of one program.
class Assembly {
 public:
  Assembly(Compiler& compiler, Repository& repository, const IncludeSearch& search, const fs::path& file)
      : compiler_(compiler), repository_(repository), search_(search), program_{.file = file} {}

  // Starts compiling the file, unless it is a part already.
  bool add(const Ingredient& ingredient) {
    const Role role = ingredient.role;
    const Source source = ingredient.excerpt.empty() ? resolve_source(ingredient.file, repository_, search_)
                                                     : compiler_.header_of(ingredient.excerpt);
    if (std::ranges::count(parts_, source.file, [](const Part& part) { return part.source.file; }) > 0)
      return false;
    parts_.push_back({source, role, std::async(std::launch::async, [this, source, role] {
                        return compiler_.compile(source, role);
                      })});
    return true;
  }

  Program finish() {
    const Paths host = compiler_.host_objects();
    while (program_.executable.empty()) {
      Paths objects = collect_objects();
      objects.insert(objects.end(), host.begin(), host.end());
      try {
        program_.executable = compiler_.link(objects, false);
      } catch (const BuildError& error) {
        if (add_definers(undefined_names(error.what()))) continue;
        // Often only tiling or a support check lacks something, and those are never called.
        program_.executable = compiler_.link(objects, true);
        program_.unresolved.insert(0, error.what());
      }
    }
    return std::move(program_);
  }

 private:
  struct Part {
    Source source;
    Role role;
    std::shared_future<fs::path> object;
  };

  Paths collect_objects() {
    program_ = {.file = program_.file};
    Paths objects;
    for (const Part& part : parts_) {
      try {
        objects.push_back(part.object.get());
        note_linked(part);
      } catch (const BuildError& error) {
        if (part.source.file == program_.file) throw;
        // A prototype is only a second opinion, unless there is no definition.
        if (part.source.file.extension() == ".h" && !program_.definitions.empty()) {
          program_.notes.push_back(
              fmt::format("{} does not compile, and was not used", part.source.file.string()));
          continue;
        }
        // A helper that was only guessed at matters if what it defines is called.
        if (guessed_.contains(part.source.file)) {
          program_.unresolved += error.what();
          continue;
        }
        program_.failures.push_back(
            fmt::format("{} does not compile:\n{}", part.source.file.string(), error.what()));
      }
    }
    return objects;
  }

  void note_linked(const Part& part) {
    if (part.role == Role::Declarative) {
      program_.definitions.push_back(part.source.file);
      program_.restrictions.merge(restrictions_in(read_source(part.source.file)));
      return;
    }
    if (part.source.file != program_.file) program_.linked.push_back(part.source.file);
    Paths files = part.source.headers;
    files.insert(files.begin(), part.source.file);
    for (const fs::path& file : files) {
      const std::string text = read_source(file);
      collect_literals(text, program_.literals);
      program_.asks_chip |= contains(text, "SocVersion") || contains(text, "GetPlatformRes");
    }
  }

  // The file beside a header that declares `name`, or else the nearest that has its body. A name that the
  // code under test does not mention is a definition's concern.
  std::optional<fs::path> find_definer(const std::string& name) {
    bool wanted = false;
    for (const Part& part : parts_) {
      if (part.role != Role::Checked) continue;
      wanted = wanted || mentions(read_source(part.source.file), name);
      for (const fs::path& header : part.source.headers) {
        if (!mentions(read_source(header), name)) continue;
        wanted = true;
        fs::path beside = fs::path(header).replace_extension(".cpp");
        if (beside != part.source.file && fs::exists(beside) && mentions(read_source(beside), name))
          return beside;
      }
    }
    if (!wanted) return std::nullopt;
    const auto is_host_code = [](const fs::path& path) {
      return is_translation_unit(path) && !contains(path.native(), "/op_kernel");
    };
    for (const fs::path& path : repository_.find(program_.file, is_host_code)) {
      if (defines_function(read_source(path), name)) return path;
    }
    return std::nullopt;
  }

  bool add_definers(const std::set<std::string>& names) {
    bool added = false;
    for (const std::string& name : names) {
      const std::optional<fs::path> definer = find_definer(name);
      if (!definer || !add({*definer, Role::Checked})) continue;
      guessed_.insert(*definer);
      added = true;
    }
    return added;
  }

  Compiler& compiler_;
  Repository& repository_;
  const IncludeSearch& search_;
  Program program_;
  std::vector<Part> parts_;
  std::set<fs::path> guessed_;
};

}  // namespace

Repository& ProgramBuilder::repository_of(const fs::path& file) {
  const fs::path root = repository_root(file);
  const std::scoped_lock lock(mutex_);
  return repositories_.try_emplace(root, root).first->second;
}

Program ProgramBuilder::build(const fs::path& file) {
  Repository& repository = repository_of(file);
  Assembly assembly(compiler_, repository, search_, file);
  for (const Ingredient& ingredient : ingredients_of(file, repository, has_signature_))
    assembly.add(ingredient);
  return assembly.finish();
}

std::vector<Source> ProgramBuilder::sources_of(const fs::path& file) {
  std::vector<Source> sources;
  for (const Ingredient& ingredient : ingredients_of(file, repository_of(file), has_signature_))
    sources.push_back(resolve(ingredient.file));
  return sources;
}

}  // namespace npuref::cann
