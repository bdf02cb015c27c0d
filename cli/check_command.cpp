#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/cli/check_infer.h"
#include "npuref/cli/check_port.h"
#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/core/error.h"
#include "npuref/kernels/targets.h"
#include "npuref/properties/check.h"
#include "npuref/report/render.h"

namespace npuref::cli {
namespace {

verify::Report check_ourselves(const CheckArguments& arguments) {
  const Selection& selection = arguments.selection;
  properties::CheckOptions options{
      .seed = selection.seed, .shard = selected_shard(selection), .progress = show_progress};
  options.cases = selection.cases.value_or(options.cases);
  if (!selection.soc.empty()) options.soc = parse_soc(selection.soc);
  if (!arguments.replay.empty()) options.replay = cases::parse_tape(arguments.replay);
  const std::vector<const Operator*> selected = selected_operators(selection);
  if (options.replay && selected.size() != 1)
    throw Error("--replay needs the one operator that the case is of");

  print(fmt::format("seed {}, soc {}, vector targets {}\n", options.seed, to_string(options.soc),
                    fmt::join(kernels::vector_targets(), " ")));
  verify::Report report{options.seed};
  for (const Operator* op : selected) {
    print(report::to_text(report.results.emplace_back(properties::check_operator(*op, options))));
  }
  print(report::tally(report));
  return report;
}

}  // namespace

int check_command(const CheckArguments& arguments) {
  check_writable(arguments.files);
  if (!arguments.infer.paths.empty()) return finish(check_infer(arguments), arguments.files);
  if (arguments.port.command) return finish(check_port(arguments), arguments.files);
  return finish(check_ourselves(arguments), arguments.files);
}

}  // namespace npuref::cli
