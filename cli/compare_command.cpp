#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "npuref/cli/got_directory.h"
#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/core/error.h"
#include "npuref/io/arguments.h"
#include "npuref/judge/dump.h"
#include "npuref/reference/reference.h"
#include "npuref/report/render.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"

namespace npuref::cli {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct CompareArguments {
  Words words;
  ReportFiles files;
  std::string criterion = "derived";
  std::string soc;
  bool strict = false;
};

bool is_case_name(const fs::path& path) { return same_name(path.extension().string(), ".safetensors"); }

// The words after the first.
struct Operands {
  Words values;  // NAME=VALUE
  std::optional<fs::path> got;
};

Operands operands_of(std::span<const std::string> words) {
  Operands operands;
  for (const std::string& word : words) {
    if (io::is_argument(word) && !fs::exists(word)) {
      operands.values.push_back(word);
    } else if (operands.got) {
      throw Error(fmt::format(
          "'{}' is one argument too many: give one output file or directory, or NAME=@FILE for each output",
          word));
    } else {
      operands.got = word;
    }
  }
  return operands;
}

// Takes the outputs' words out of `values`. Where an input and an output share a name, the input comes first.
Words take_outputs(Words& values, const Call& call) {
  const Signature& signature = call.signature();
  std::set<std::size_t> inputs;
  Words outputs;
  std::erase_if(values, [&](const std::string& word) {
    const std::string name = word.substr(0, word.find('='));
    const std::optional<std::size_t> input = signature.find_input(name);
    if (!signature.find_output(name) || (input && call.list(*input).empty() && inputs.insert(*input).second))
      return false;
    outputs.push_back(word);
    return true;
  });
  return outputs;
}

class Comparison {
 public:
  Comparison(const Program& program, const CompareArguments& arguments)
      : program_(program),
        arguments_(arguments),
        operands_(operands_of(std::span(arguments.words).subspan(1))),
        criterion_(verify::parse_criterion(arguments.criterion)) {
    if (!arguments.soc.empty()) soc_ = parse_soc(arguments.soc);
    if (operands_.got && fs::is_directory(*operands_.got)) directory_.emplace(*operands_.got);
  }

  verify::Report run() && {
    const std::string& first = arguments_.words[0];
    const Operator* op = find_operator(first, program_.operators);
    // A directory may well be named after its operator.
    if (fs::is_directory(first) && (op == nullptr || operands_.values.empty())) {
      judge_directory(first);
    } else if (op != nullptr || (first.find_first_of("./") == std::string::npos && !fs::exists(first) &&
                                 !operands_.values.empty())) {
      const Operator& named = program_.get(first);
      attempt(named.name(), [&] { judge(first, {Call(named)}); });
    } else {
      judge_case_file(first);
    }
    return std::move(report_);
  }

 private:
  void attempt(const std::string& name, const std::function<void()>& body) {
    try {
      body();
    } catch (const reference::NoVerdict& error) {
      report_.results.push_back({.name = name, .unjudged = {verify::no_verdict(error.what())}});
    } catch (const InvalidInput& error) {
      const bool may_be_a_form = error.rule() == "dtype" && !operands_.values.empty();
      const std::string hint =
          may_be_a_form ? "; if it was saved widened or as integers, state its dtype, as in NAME=bf16@FILE"
                        : "";
      report_.results.push_back({.name = name, .error = error.what() + hint});
    } catch (const Error& error) {
      report_.results.push_back({.name = name, .error = error.what()});
    }
  }

  void judge_directory(const fs::path& cases) {
    if (!operands_.values.empty() || (operands_.got && !directory_)) {
      throw Error(fmt::format("there is no directory {}; the outputs for the cases in {} must be in one",
                              operands_.values.empty() ? operands_.got->string() : operands_.values[0],
                              cases.string()));
    }
    std::vector<fs::path> files;
    for (const fs::path& file : ttk::dumped_files(cases)) {
      if (!is_case_name(file)) continue;
      if (fs::equivalent(file.parent_path(), cases)) {
        files.push_back(file);
      } else if (!directory_ || !fs::equivalent(file.parent_path(), *operands_.got)) {
        verify::add(report_.unjudged,
                    {.unit = "file", .reason = "in folders below " + cases.string(), .example = file});
      }
    }
    if (files.empty()) throw Error(cases.string() + " holds no .safetensors case file");
    for (std::int64_t done = 0; const fs::path& file : files) {
      show_progress("compare", done++, std::ssize(files));
      judge_case_file(file);
    }
    if (directory_) verify::add(report_.unjudged, directory_->unpaired(files));
    count_untested();
  }

  // Among many cases, a few that nobody could judge are counted, and do not deny the rest their pass.
  void count_untested() {
    std::erase_if(report_.results, [&](const verify::Result& result) {
      if (result.verdict() != verify::Verdict::Untested) return false;
      verify::add(report_.unjudged, {.unit = "case",
                                     .reason = "for which the operator leaves most values open, or has none",
                                     .example = result.name,
                                     .weight = verify::Unjudged::Weight::Inherent});
      return true;
    });
  }

  void judge_case_file(const fs::path& path) {
    attempt(path.stem(), [&] { judge(path, io::read_case(path, std::bind_front(&Program::get, program_))); });
  }

  // `source` is the case file, or the operator's name.
  void judge(const fs::path& source, io::CaseFile file) {
    const std::string name = source.stem();
    Call& call = file.call;
    Words inputs = operands_.values;
    const Words outputs = take_outputs(inputs, call);
    verify::DumpOrigin origin{.picked = true};
    io::apply_arguments(call, inputs, io::map_file, &origin.notes);
    if (soc_) call.set_soc(*soc_);
    if (!inputs.empty()) file.expected.clear();  // they are of another call
    verify::CompareOptions options{
        .criterion = criterion_, .stored = file.expected, .replay = replay_command(source)};

    if (operands_.got && !outputs.empty()) {
      throw Error(
          fmt::format("the outputs are given twice, as {} and as {}", operands_.got->string(), outputs[0]));
    }
    if (directory_) return directory_->judge(source, file, options, report_);
    if (operands_.got) {
      // An output file is a port's whole answer; files of these kinds hold what someone chose to save.
      const fs::path kind = operands_.got->extension();
      origin.picked = kind == ".npy" || kind == ".npz" || kind == ".pt";
      return judge_file(name, call, *operands_.got, origin, options, report_);
    }
    if (!outputs.empty()) {
      const NamedTensors got =
          io::read_output_arguments(call.signature(), inferred_outputs(call), outputs, &origin.notes);
      return report_.results.push_back(verify::compare_dump(name, call, got, origin, options));
    }
    if (file.expected.empty()) {
      throw Error(fmt::format("there are no outputs to judge, and no expected.*; name them, as in {}=@FILE",
                              call.signature().outputs.at(0).name));
    }
    options.stored.clear();
    judge_stored(name, file, options);
  }

  void judge_stored(const std::string& name, const io::CaseFile& file,
                    const verify::CompareOptions& options) {
    report_.results.push_back(verify::compare_stored(name, file.call, file.expected, options));
    report_.results.back().notes.emplace_back(
        "only the case's own expected.* were judged; no port's outputs were given");
    // Those that `gen` wrote come from the reference itself.
    const bool ours = file.metadata.contains("seed");
    verify::add(report_.unjudged,
                {.unit = "output file",
                 .reason = "of a port: no GOT was given, so only the cases' own expected.* were judged",
                 .weight = ours ? verify::Unjudged::Weight::Avoidable : verify::Unjudged::Weight::Inherent});
  }

  std::string replay_command(const fs::path& source) const {
    Words words = program_.command("compare");
    words.push_back(source);
    words.insert(words.end(), arguments_.words.begin() + 1, arguments_.words.end());
    if (criterion_ != verify::Criterion::Derived)
      words.insert(words.end(), {"--criterion", arguments_.criterion});
    if (soc_) words.insert(words.end(), {"--soc", arguments_.soc});
    if (arguments_.strict) words.emplace_back("--strict");
    return verify::shell_command(words);
  }

  const Program& program_;
  const CompareArguments& arguments_;
  Operands operands_;
  verify::Criterion criterion_;
  std::optional<Soc> soc_;
  std::optional<GotDirectory> directory_;
  verify::Report report_;
};

int compare(const Program& program, const CompareArguments& arguments) {
  check_writable(arguments.files);
  verify::Report report = Comparison(program, arguments).run();
  io::InputLog::check_unchanged();
  if (arguments.strict) report.make_strict();
  const int status = finish(report, arguments.files);
  // With nothing judged, the reason is an error message like any other command's.
  if (report.results.size() == 1 && report.unjudged.empty() && !report.results[0].error.empty())
    throw Error(report.results[0].error);
  print(report::to_text(report));
  return status;
}

}  // namespace

Command compare_command(Program& program) {
  const auto arguments = std::make_shared<CompareArguments>();
  return {"compare", "Judge a port's outputs",
          Options{Option("ARGS", &arguments->words,
                         "A case file, a directory of them, or OP and its inputs; then the outputs")
                      .required(),
                  {"--criterion NAME", &arguments->criterion,
                   "What decides: derived (default), mixed or stat_rel_err"},
                  {"--strict", &arguments->strict,
                   "Count warnings as errors, and pass only if nothing was left out"},
                  soc_option(arguments->soc, "The chip to follow, in place of the case's"),
                  threads_option()} +
              report_options(arguments->files),
          R"(Examples:
  npuref compare case.safetensors got.safetensors
  npuref compare case.safetensors y=@y.bin mxscale=@scale.npy
  npuref compare DynamicMxQuant x=@x.pt dst_type=e4m3 y=@y.pt mxscale=@scale.pt
  npuref compare cases got                      pairs up by name; got may be a TTK dump
  npuref compare cases                          judge the expected.* that the cases hold)",
          [&program, arguments] { return compare(program, *arguments); }};
}

}  // namespace npuref::cli
