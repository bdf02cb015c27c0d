#include <fmt/format.h>

#include <algorithm>

#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/core/error.h"
#include "npuref/io/arguments.h"
#include "npuref/io/case_file.h"
#include "npuref/report/render.h"
#include "npuref/runtime/run.h"
#include "npuref/verify/compare.h"

namespace npuref::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> case_files_in(const fs::path& directory) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (same_name(entry.path().extension().string(), ".safetensors")) files.push_back(entry.path());
  }
  if (files.empty()) throw Error(directory.string() + " holds no .safetensors case file");
  std::sort(files.begin(), files.end());
  return files;
}

// `got` is NAME=VALUE words, an output file, or a directory with a file named as the case is.
NamedTensors read_got(const fs::path& case_path, const Call& call, std::span<const std::string> got) {
  if (io::is_argument(got[0]) && !fs::exists(got[0])) {
    return io::read_output_arguments(call.signature(), inferred_outputs(call), got);
  }
  if (got.size() > 1)
    throw Error(fmt::format(
        "'{}' is one argument too many: give one output file, or NAME=@FILE for each output", got[1]));
  if (!fs::is_directory(got[0])) return io::read_outputs(got[0]);
  const fs::path file = got[0] / case_path.filename();
  return fs::exists(file) ? io::read_outputs(file) : NamedTensors{};
}

std::string replay_command(const fs::path& case_path, const CompareArguments& arguments) {
  std::vector<std::string> words = {"npuref", "compare", case_path.string()};
  words.insert(words.end(), arguments.words.begin() + 1, arguments.words.end());
  if (arguments.criterion != "derived") words.insert(words.end(), {"--criterion", arguments.criterion});
  if (!arguments.soc.empty()) words.insert(words.end(), {"--soc", arguments.soc});
  return verify::shell_command(words);
}

verify::Result compare_case(const fs::path& path, const CompareArguments& arguments,
                            verify::CompareOptions options) {
  io::CaseFile file = io::read_case(path, signature_of);
  if (!arguments.soc.empty()) file.call.set_soc(parse_soc(arguments.soc));
  options.replay = replay_command(path, arguments);
  const auto got = std::span(arguments.words).subspan(1);
  if (!got.empty()) {
    options.stored = file.expected;
    return verify::compare(path.stem().string(), file.call, read_got(path, file.call, got), options);
  }
  if (file.expected.empty()) throw Error("the case holds no expected.* to judge; name the outputs too");
  verify::Result result = verify::compare(path.stem().string(), file.call, file.expected, options);
  // A case may hold expected values for only some outputs.
  std::erase_if(result.findings,
                [](const verify::Finding& finding) { return finding.property == "missing_output"; });
  std::erase_if(result.outputs,
                [&](const auto& output) { return find_tensor(file.expected, output.name) == nullptr; });
  if (result.outputs.empty())
    throw Error("the case's expected.* are only of outputs that it does not produce");
  return result;
}

}  // namespace

int compare_command(const CompareArguments& arguments) {
  check_writable(arguments.files);
  const verify::CompareOptions options{.criterion = verify::parse_criterion(arguments.criterion)};
  const fs::path cases = arguments.words[0];
  const bool many = fs::is_directory(cases);
  if (many && arguments.words.size() > 1 && !fs::is_directory(arguments.words[1])) {
    throw Error(fmt::format("{} is a directory, so {} must be one too", cases.string(), arguments.words[1]));
  }
  const std::vector<fs::path> files = many ? case_files_in(cases) : std::vector{cases};

  verify::Report report;
  for (const fs::path& file : files) {
    show_progress("compare", std::ssize(report.results), std::ssize(files));
    try {
      report.results.push_back(compare_case(file, arguments, options));
    } catch (const Error& error) {
      report.results.push_back({.name = file.stem().string(), .error = error.what()});
    }
  }
  print(report::to_text(report));
  return finish(report, arguments.files);
}

}  // namespace npuref::cli
