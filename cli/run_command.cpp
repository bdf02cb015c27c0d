#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/io/case_file.h"
#include "npuref/io/destination.h"
#include "npuref/runtime/run.h"

namespace npuref::cli {
namespace {

struct RunArguments {
  std::vector<std::string> words;
  std::string output;
  std::string backend = "kernels";
  std::string soc;
};

int run_call(const Program& program, const RunArguments& arguments) {
  const Call call = call_from(program, arguments.words, arguments.soc);
  const Backend backend = parse_backend(arguments.backend);
  validate_for_run(call);
  io::check_destination(arguments.output, io::FileKind::outputs(program.operators));
  if (!arguments.soc.empty() && call.soc() != Soc::Any) {
    for (const std::string& limit : device_limits(call, call.soc())) warn("device limit on " + limit);
  }
  const NamedTensors outputs = run(call, backend);
  io::InputLog::check_unchanged();
  io::write_outputs(arguments.output, outputs);
  return 0;
}

}  // namespace

Command run_command(Program& program) {
  const auto arguments = std::make_shared<RunArguments>();
  return {"run",
          "Execute an operator on the CPU",
          {Option("ARGS", &arguments->words, "A case file or OP, then NAME=VALUE...").required(),
           Option("-o,--output FILE", &arguments->output, "The safetensors file to write").required(),
           {"--backend NAME", &arguments->backend, "kernels (default) or reference"},
           soc_option(arguments->soc, "The chip to follow where they differ"),
           threads_option()},
          std::string(kValueHelp) +
              "\n\nExample:\n  npuref run DynamicMxQuant x=@x.npy dst_type=e4m3 -o out.safetensors",
          [&program, arguments] { return run_call(program, *arguments); }};
}

}  // namespace npuref::cli
