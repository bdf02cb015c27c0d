#include <fmt/format.h>

#include <algorithm>

#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/core/error.h"
#include "npuref/io/arguments.h"
#include "npuref/io/case_file.h"
#include "npuref/judge/compare.h"
#include "npuref/report/render.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"
#include "npuref/ttk/case_name.h"
#include "npuref/ttk/dump.h"

namespace npuref::cli {
namespace {

namespace fs = std::filesystem;

struct CompareArguments {
  std::vector<std::string> words;
  ReportFiles files;
  std::string criterion = "derived";
  std::string soc;
};

std::vector<fs::path> case_files_in(const fs::path& directory) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (same_name(entry.path().extension().string(), ".safetensors")) files.push_back(entry.path());
  }
  if (files.empty()) throw Error(directory.string() + " holds no .safetensors case file");
  std::sort(files.begin(), files.end());
  return files;
}

// `got` is NAME=VALUE words, or an output file.
NamedTensors read_got(const Call& call, std::span<const std::string> got) {
  if (io::is_argument(got[0]) && !fs::exists(got[0])) {
    return io::read_output_arguments(call.signature(), inferred_outputs(call), got);
  }
  if (got.size() > 1) {
    throw Error(fmt::format(
        "'{}' is one argument too many: give one output file, or NAME=@FILE for each output", got[1]));
  }
  return io::read_outputs(got[0]);
}

std::string replay_command(const Program& program, const fs::path& case_path,
                           const CompareArguments& arguments) {
  std::vector<std::string> words = program.command("compare");
  words.push_back(case_path);
  words.insert(words.end(), arguments.words.begin() + 1, arguments.words.end());
  if (arguments.criterion != "derived") words.insert(words.end(), {"--criterion", arguments.criterion});
  if (!arguments.soc.empty()) words.insert(words.end(), {"--soc", arguments.soc});
  return verify::shell_command(words);
}

// TTK names its dumps after the row, and runs a case in up to three modes.
std::vector<verify::Result> compare_dumps(const std::string& name, const io::CaseFile& file,
                                          const ttk::DumpDirectory& directory,
                                          verify::CompareOptions options) {
  std::vector<ttk::Dump> dumps = directory.read(name, file.call);
  const auto row_name = file.metadata.find(ttk::kNameKey);
  if (dumps.empty() && row_name != file.metadata.end()) dumps = directory.read(row_name->second, file.call);
  if (dumps.empty()) return {verify::compare(name, file.call, {}, options)};
  std::vector<verify::Result> results;
  for (const ttk::Dump& dump : dumps) {
    options.stored = dump.own_inputs ? NamedTensors{} : file.expected;
    results.push_back(
        verify::compare(dumps.size() == 1 ? name : name + "_" + dump.mode, dump.call, dump.outputs, options));
    if (dump.own_inputs)
      results.back().notes.emplace_back("judged on the dumped inputs, which are not the case's");
  }
  return results;
}

// `dumps` is set if the outputs are in a directory.
std::vector<verify::Result> compare_case(const Program& program, const fs::path& path,
                                         const CompareArguments& arguments,
                                         const std::optional<ttk::DumpDirectory>& dumps,
                                         verify::CompareOptions options) {
  io::CaseFile file = io::read_case(path, std::bind_front(&Program::get, program));
  if (!arguments.soc.empty()) file.call.set_soc(parse_soc(arguments.soc));
  options.replay = replay_command(program, path, arguments);
  const std::string name = path.stem();
  const auto got = std::span(arguments.words).subspan(1);
  if (got.empty()) return {verify::compare_stored(name, file.call, file.expected, options)};
  options.stored = file.expected;
  if (!dumps) return {verify::compare(name, file.call, read_got(file.call, got), options)};
  const fs::path paired = got[0] / path.filename();
  if (!fs::exists(paired) || fs::equivalent(paired, path)) return compare_dumps(name, file, *dumps, options);
  return {verify::compare(name, file.call, io::read_outputs(paired), options)};
}

int compare(const Program& program, const CompareArguments& arguments) {
  check_writable(arguments.files);
  const verify::CompareOptions options{.criterion = verify::parse_criterion(arguments.criterion)};
  const fs::path cases = arguments.words[0];
  const bool many = fs::is_directory(cases);
  if (many && arguments.words.size() > 1 && !fs::is_directory(arguments.words[1])) {
    throw Error(fmt::format("there is no directory {}; the outputs for the cases in {} must be in one",
                            arguments.words[1], cases.string()));
  }
  const std::vector<fs::path> files = many ? case_files_in(cases) : std::vector{cases};

  std::optional<ttk::DumpDirectory> dumps;
  if (arguments.words.size() == 2 && fs::is_directory(arguments.words[1])) dumps.emplace(arguments.words[1]);

  verify::Report report;
  for (const fs::path& file : files) {
    show_progress("compare", std::ssize(report.results), std::ssize(files));
    try {
      std::ranges::move(compare_case(program, file, arguments, dumps, options),
                        std::back_inserter(report.results));
    } catch (const Error& error) {
      report.results.push_back({.name = file.stem().string(), .error = error.what()});
    }
  }
  const int status = finish(report, arguments.files);
  // With nothing judged, the reason is an error message like any other command's.
  if (report.results.size() == 1 && !report.results[0].error.empty()) throw Error(report.results[0].error);
  print(report::to_text(report));
  return status;
}

}  // namespace

Command compare_command(Program& program) {
  const auto arguments = std::make_shared<CompareArguments>();
  return {"compare", "Judge a port's outputs",
          Options{Option("ARGS", &arguments->words, "A case file or a directory of them, then the outputs")
                      .required(),
                  {"--criterion NAME", &arguments->criterion,
                   "What decides: derived (default), mixed or stat_rel_err"},
                  soc_option(arguments->soc, "The chip to follow, in place of the case's"),
                  threads_option()} +
              report_options(arguments->files),
          R"(Examples:
  npuref compare case.safetensors got.safetensors
  npuref compare case.safetensors y=@y.bin mxscale=@scale.npy
  npuref compare cases got                      pairs up by name; got may be a TTK dump
  npuref compare cases                          judge the expected.* that the cases hold)",
          [&program, arguments] { return compare(program, *arguments); }};
}

}  // namespace npuref::cli
