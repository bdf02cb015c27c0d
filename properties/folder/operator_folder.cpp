#include "npuref/properties/folder/operator_folder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "npuref/cann/host_process.h"
#include "npuref/core/parallel.h"
#include "npuref/properties/folder/examples.h"

namespace npuref::shape_check {
namespace {

namespace fs = std::filesystem;

// Stands in for the shape function of a folder that has none.
class AcceptsAll : public cann::Callee {
 public:
  const cann::Catalog& catalog() const override { return catalog_; }
  Answer call(const cann::Query& /*query*/) override { return {}; }
  std::string locate(std::span<const cann::CodeAddress> /*addresses*/) override { return ""; }

 private:
  cann::Catalog catalog_;
};

cann::Paths files_named(const fs::path& folder, std::string_view ending) {
  const fs::path inside = fs::is_directory(folder / "op_host") ? folder / "op_host" / "." : folder / ".";
  return cann::operator_files(inside, [&](const fs::path& file) { return file.native().ends_with(ending); });
}

// The shape function's file, which brings the definition with it, or else the definition's.
fs::path main_file(const fs::path& given) {
  std::error_code error;
  const fs::path folder = fs::canonical(given, error);
  if (error || !fs::is_directory(folder)) throw Error("there is no such folder");
  for (const std::string_view ending : {"_infershape.cpp", "_infer_shape.cpp", "_def.cpp"}) {
    if (const cann::Paths files = files_named(folder, ending); !files.empty()) return files[0];
  }
  throw Error("it is not one operator's folder: it has no op_host/*_def.cpp");
}

// The one that the folder is named for, or else the first.
const cann::Definition& main_definition(const cann::Program& program, const cann::Catalog& catalog) {
  if (catalog.definitions.empty()) {
    throw Error(fmt::format("it has no definition that compiles\n{}", fmt::join(program.failures, "\n")));
  }
  const std::string folder = cann::operator_directory(program.file).filename().string();
  const auto named = std::ranges::find_if(catalog.definitions, [&](const cann::Definition& definition) {
    return same_name(definition.name, folder);
  });
  return named == catalog.definitions.end() ? catalog.definitions[0] : *named;
}

// All that an operator's functions keep running.
struct Folder {
  explicit Folder(const fs::path& folder)
      : compiler(num_threads()),
        builder(compiler, compiler.include_search({}), [](const std::string&) { return false; }),
        program(builder.build(main_file(folder))),
        host(program, compiler.kit()) {
    const cann::Catalog& catalog = host.catalog();
    cann::Registration registration{.name = main_definition(program, catalog).name};
    for (const cann::Registration& other : catalog.registrations) {
      if (other.has_shape_function && same_name(other.name, registration.name)) registration = other;
    }
    subject.emplace(interface_of(catalog, registration, Soc::Any).value(),
                    registration.has_shape_function ? static_cast<cann::Callee&>(host) : accepts_all);
    auto golden = golden::PythonGolden::load(registration.name, golden::find_sources(program.file));
    if (!golden) {
      throw Error(
          fmt::format("it has no golden for {}; put a function `golden(inputs..., attributes...)` in "
                      "tests/assets/golden.py",
                      registration.name));
    }
    golden::PythonGolden& function = *golden;
    oracle.emplace(subject->op(), std::move(golden));
    calls.emplace(*subject, function);
  }

  cann::Compiler compiler;
  cann::ProgramBuilder builder;
  cann::Program program;
  cann::HostProcess host;
  AcceptsAll accepts_all;
  std::optional<Subject> subject;
  std::optional<GoldenOracle> oracle;
  std::optional<GoldenCalls> calls;
};

}  // namespace

FolderOperator load_operator_folder(const fs::path& path, DType intermediates) {
  const auto folder = std::make_shared<Folder>(path);
  const Operator bare{.signature = signature_of(folder->subject->op())};
  golden::Definition definition{
      .signature = bare.signature,
      .golden = [folder](const Call& call) { return folder->calls->run(call); },
      .examples = find_examples(bare, folder->program, *folder->subject, *folder->oracle, *folder->calls),
      .intermediates = intermediates,
      .output_dtypes = [folder](const Call& call) { return folder->calls->output_dtypes(call); }};
  if (folder->oracle->golden().makes_inputs()) {
    definition.prepare = [folder](Call& call, std::uint32_t seed) { folder->calls->prepare(call, seed); };
  }
  FolderOperator loaded{.prepare = definition.prepare};
  loaded.op = golden::define(std::move(definition));
  return loaded;
}

}  // namespace npuref::shape_check
