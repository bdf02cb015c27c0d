#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>

#include "npuref/cli/commands.h"
#include "npuref/core/parallel.h"
#include "npuref/io/text.h"

namespace npuref::cli {
namespace {

constexpr int kCouldNotJudge = 2;

constexpr const char* kValueHelp = R"(NAME=VALUE is one of:
  axis=-1  dst_type=float8_e4m3fn     an attribute
  x=bf16[8,-1,7168]                   a type alone (-1: unknown dim; [-2]: unknown rank)
  actSeqLenOptional=int64[2]:48,96    a small tensor
  x=@x.npy  x=bf16[8,64]@x.bin        a file, or raw bytes with their type
List members are go.0, go.1, ...)";

constexpr const char* kSocHelp = "ascend950, ascend910b or any";

using Action = std::function<int()>;

// CLI11 wraps a number that does not fit instead of refusing it.
template <class T>
CLI::Validator at_least(T least) {
  return {[least](const std::string& text) {
            const std::optional<T> value = io::parse_number<T>(text);
            return value && *value >= least
                       ? ""
                       : "'" + text + "' is not a whole number from " + std::to_string(least) + " up";
          },
          ""};
}

// Adds a subcommand that sets `action` to call `run` with the arguments that the caller then binds options
// to.
template <class Arguments>
std::pair<CLI::App&, Arguments&> add_command(CLI::App& app, Action& action, const char* name,
                                             const char* summary, int (*run)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* command = app.add_subcommand(name, summary);
  command->callback([&action, arguments, run] { action = [arguments, run] { return run(*arguments); }; });
  return {*command, *arguments};
}

void add_threads(CLI::App& command) {
  command.add_option_function<int>("--threads", set_num_threads, "Threads to use (default: one a core)")
      ->check(at_least(1));
}

void add_selection(CLI::App& command, Selection& selection, const std::string& default_cases) {
  command.add_option("OP", selection.operators, "Operators (default: all)");
  command.add_option("--cases", selection.cases, "Cases for each operator (default: " + default_cases + ")")
      ->check(at_least<std::int64_t>(1));
  command.add_option("--seed", selection.seed, "The same seed gives the same cases (default: 1)")
      ->check(at_least<std::uint64_t>(0));
  command.add_option("--shard", selection.shard, "Take share I of N; I counts from 0 or from 1")
      ->type_name("I/N");
  command.add_option("--soc", selection.soc, std::string("Keep within a chip's limits: ") + kSocHelp);
  add_threads(command);
}

void add_report_files(CLI::App& command, ReportFiles& files) {
  command.add_option("--json", files.json, "Also write the report as JSON")->type_name("FILE");
  command.add_option("--junit", files.junit, "Also write it as JUnit XML")->type_name("FILE");
  command.add_option("--html", files.html, "Also write it as one HTML page")->type_name("FILE");
}

void add_ops(CLI::App& app, Action& action) {
  auto [command, op] = add_command(app, action, "ops", "List the operators, or describe one", ops_command);
  command.add_option("OP", op, "The operator to describe");
}

void add_infer(CLI::App& app, Action& action) {
  auto [command, arguments] =
      add_command(app, action, "infer", "Give output shapes and dtypes, and any device limit that is broken",
                  infer_command);
  command.add_option("ARGS", arguments.words, "OP or a case file, then NAME=VALUE...")->required();
  command.add_option("--soc", arguments.soc, std::string("The chip whose limits count: ") + kSocHelp);
  command.add_option("--json", arguments.json, "Also write the result as JSON")->type_name("FILE");
  command.footer(std::string(kValueHelp) +
                 "\n\nExample:\n  npuref infer DynamicMxQuant 'x=bf16[8,-1,7168]' dst_type=e4m3");
}

void add_run(CLI::App& app, Action& action) {
  auto [command, arguments] = add_command(app, action, "run", "Execute an operator on the CPU", run_command);
  command.add_option("ARGS", arguments.words, "A case file or OP, then NAME=VALUE...")->required();
  command.add_option("-o,--output", arguments.output, "The safetensors file to write")
      ->type_name("FILE")
      ->required();
  command.add_option("--backend", arguments.backend, "Default: kernels")
      ->check(CLI::IsMember({"kernels", "reference"}));
  command.add_option("--soc", arguments.soc,
                     std::string("The chip to follow where they differ: ") + kSocHelp);
  add_threads(command);
  command.footer(std::string(kValueHelp) +
                 "\n\nExample:\n  npuref run DynamicMxQuant x=@x.npy dst_type=e4m3 -o out.safetensors");
}

void add_port(CLI::App& command, PortArguments& port) {
  CLI::Option* const given =
      command
          .add_option("--port", port.command,
                      "Test this command, run as COMMAND CASE OUT on 200 cases unless told")
          ->type_name("COMMAND");
  for (CLI::Option* option : {
           command.add_flag("--persistent", port.persistent,
                            "Start it once, and send it a line for each case"),
           command.add_option("--timeout", port.timeout, "Seconds that a case may take (default: 60)"),
           command
               .add_option("--shrink-time", port.shrink_time, "Seconds to spend on shrinking (default: 60)")
               ->check(CLI::NonNegativeNumber),
           command
               .add_option("--failures", port.failures,
                           "Where failing cases are kept (default: npuref-failures; '' for nowhere)")
               ->type_name("DIR"),
           command.add_option("--criterion", port.criterion,
                              "What decides: derived (default), mixed or stat_rel_err"),
           command.add_flag("--large", port.large, "Give every twentieth case a production size"),
       }) {
    option->needs(given)->group("Testing a port");
  }
  given->group("Testing a port");
}

void add_shape_functions(CLI::App& command, ShapeFunctionArguments& infer) {
  constexpr const char* kGroup = "Testing shape functions";
  CLI::Option* const given = command
                                 .add_option("--infer", infer.paths,
                                             "Test these *_infershape.cpp files, or those below these "
                                             "directories, on 1000 cases unless told")
                                 ->type_name("FILE|DIR")
                                 ->excludes("--port")
                                 ->excludes("OP")
                                 ->group(kGroup);
  for (CLI::Option* option : {
           command.add_option("-I", infer.include_dirs, "Also look for headers here")
               ->type_name("DIR")
               ->allow_extra_args(false),
           command.add_option("--hint", infer.hints, "A valid case to start from, such as 'x=[8,64] axis=1'")
               ->type_name("CASE")
               ->allow_extra_args(false),
           command.add_flag("--strict", infer.strict, "Count warnings as errors"),
       }) {
    option->needs(given)->group(kGroup);
  }
}

void add_check(CLI::App& app, Action& action) {
  auto [command, arguments] = add_command(
      app, action, "check", "Property-test npuref itself, a shape function or a port", check_command);
  add_selection(command, arguments.selection, "2000");
  command.add_option("--replay", arguments.replay, "Run only the case that a finding names")
      ->type_name("CASE");
  add_port(command, arguments.port);
  add_shape_functions(command, arguments.infer);
  add_report_files(command, arguments.files);
  command.footer(R"(Examples:
  npuref check                                  our own inference, reference and kernels
  npuref check --infer foo_infershape.cpp       your shape function
  npuref check MhcPre --port ./my_port          your kernel, run as ./my_port CASE OUT)");
}

void add_gen(CLI::App& app, Action& action) {
  auto [command, arguments] =
      add_command(app, action, "gen", "Write case files with their expected outputs", gen_command);
  add_selection(command, arguments.selection, "200");
  command.add_option("-o,--output", arguments.directory, "The directory to write")
      ->type_name("DIR")
      ->required();
  command.add_flag("--large", arguments.large, "Give every twentieth case a production size");
  command.add_option("--csv", arguments.csv, "Take the cases from the rows of a TTK case file")
      ->type_name("FILE")
      ->excludes("--large");
  command.add_flag("--ttk", arguments.ttk, "Also write a CSV and the replay directories that TTK reads");
  command.footer("Examples:\n  npuref gen MhcPre -o cases\n  npuref gen --csv my_cases.csv -o cases --ttk");
}

void add_compare(CLI::App& app, Action& action) {
  auto [command, arguments] = add_command(app, action, "compare", "Judge a port's outputs", compare_command);
  command.add_option("ARGS", arguments.words, "A case file or a directory of them, then the outputs")
      ->required();
  command.add_option("--criterion", arguments.criterion,
                     "What decides: derived (default), mixed or stat_rel_err");
  command.add_option("--soc", arguments.soc,
                     std::string("The chip to follow, in place of the case's: ") + kSocHelp);
  add_report_files(command, arguments.files);
  add_threads(command);
  command.footer(R"(Examples:
  npuref compare case.safetensors got.safetensors
  npuref compare case.safetensors y=@y.bin mxscale=@scale.npy
  npuref compare cases got                      pairs up by name; got may be a TTK dump
  npuref compare cases                          judge the expected.* that the cases hold)");
}

int run_program(int argc, char** argv) {
  CLI::App app("Verifies CANN shape functions and kernels, and runs the operators on the CPU.", "npuref");
  app.set_version_flag("--version", "npuref " NPUREF_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 all holds, 1 a fault was found, 2 could not judge or run.");
  Action action = [&] {
    std::cerr << app.help();
    return kCouldNotJudge;
  };
  for (const auto add : {add_ops, add_infer, add_run, add_check, add_gen, add_compare}) add(app, action);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kCouldNotJudge;
  }
  return action();
}

}  // namespace
}  // namespace npuref::cli

int main(int argc, char** argv) {
  try {
    return npuref::cli::run_program(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "npuref: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "npuref: " << error.what() << '\n';
  }
  return npuref::cli::kCouldNotJudge;
}
