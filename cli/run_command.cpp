#include "npuref/cli/selection.h"
#include "npuref/core/error.h"
#include "npuref/io/case_file.h"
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
  for (const std::string& word : arguments.words) {
    std::error_code no_such_file;
    if (std::filesystem::equivalent(word.substr(word.find('@') + 1), arguments.output, no_such_file)) {
      throw Error(arguments.output + " is also an input; writing the outputs there would destroy it");
    }
  }
  io::write_outputs(arguments.output, run(call, parse_backend(arguments.backend)));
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
