#include "npuref/cli/selection.h"
#include "npuref/core/error.h"
#include "npuref/io/case_file.h"
#include "npuref/runtime/run.h"

namespace npuref::cli {

int run_command(const RunArguments& arguments) {
  const Call call = call_from(arguments.words, arguments.soc);
  for (const std::string& word : arguments.words) {
    std::error_code no_such_file;
    if (std::filesystem::equivalent(word.substr(word.find('@') + 1), arguments.output, no_such_file)) {
      throw Error(arguments.output + " is also an input; writing the outputs there would destroy it");
    }
  }
  io::write_outputs(arguments.output, run(call, parse_backend(arguments.backend)));
  return 0;
}

}  // namespace npuref::cli
