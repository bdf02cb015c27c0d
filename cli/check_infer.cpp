#include "npuref/cli/check_infer.h"

#include <fmt/format.h>

#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/properties/shapes/check.h"
#include "npuref/report/render.h"

namespace npuref::cli {

Options shape_function_options(ShapeFunctionArguments& infer) {
  return option_group(
      "Testing shape functions",
      {Option(
           "--infer FILE|DIR...", &infer.paths,
           "Test these *_infershape.cpp files, or those below these directories, on 1000 cases unless told")
           .excludes({"--port", "OP"}),
       {"-I DIR", &infer.include_dirs, "Also look for headers here"},
       {"--hint CASE", &infer.hints, "A valid case to start from, such as 'x=[8,64] axis=1'"},
       {"--golden FILE", &infer.golden,
        "Compare with this Python golden, not the one in the operator's folder"},
       Option("--no-golden", &infer.no_golden, "Run no golden").excludes({"--golden"})});
}

verify::Report check_infer(const Program& program, const CheckArguments& arguments,
                           const ShapeFunctionArguments& infer) {
  const auto& [paths, include_dirs, hints, golden, no_golden] = infer;
  const Selection& selection = arguments.selection;
  shape_check::Options options{.paths = {paths.begin(), paths.end()},
                               .include_dirs = {include_dirs.begin(), include_dirs.end()},
                               .seed = selection.seed,
                               .shard = selected_shard(selection),
                               .strict = arguments.strict,
                               .hints = hints,
                               .replay = arguments.replay,
                               .progress = show_progress,
                               .operators = program.operators,
                               .command = program.command("check"),
                               .golden = {golden, no_golden}};
  options.cases = selection.cases.value_or(options.cases);
  if (!selection.soc.empty()) options.soc = parse_soc(selection.soc);
  verify::Report report = shape_check::check_shape_functions(options);
  print(fmt::format("seed {}\n{}", options.seed, report::to_text(report)));
  return report;
}

}  // namespace npuref::cli
