#include "npuref/cli/check_command.h"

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

verify::Report check_ourselves(const Program& program, const CheckArguments& arguments) {
  const Selection& selection = arguments.selection;
  properties::CheckOptions options{.seed = selection.seed,
                                   .shard = selected_shard(selection),
                                   .progress = show_progress,
                                   .command = program.command("check")};
  options.cases = selection.cases.value_or(options.cases);
  if (!selection.soc.empty()) options.soc = parse_soc(selection.soc);
  if (!arguments.replay.empty()) options.replay = cases::parse_tape(arguments.replay);
  const std::vector<const Operator*> selected = selected_operators(program, selection);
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

struct Arguments {
  CheckArguments check;
  PortArguments port;
  ShapeFunctionArguments infer;
  bool edges = false;
};

int check(const Program& program, const Arguments& arguments) {
  const auto& [common, port, infer, edges] = arguments;
  check_writable(common.files);
  if (!common.replay.empty() && (common.selection.cases || !common.selection.shard.empty())) {
    warn("--replay runs one case, so --cases and --shard have no effect");
  }
  const verify::Report report = !infer.paths.empty() ? check_infer(program, common, infer)
                                : port.command       ? check_port(program, common, port)
                                                     : check_ourselves(program, common);
  for (const verify::Result& result : report.results) {
    if (edges) print(report::edge_list(result));
  }
  return finish(report, common.files);
}

}  // namespace

Command check_command(Program& program) {
  const auto arguments = std::make_shared<Arguments>();
  CheckArguments& common = arguments->check;
  return {
      "check", "Property-test npuref itself, a shape function or a port",
      selection_options(common.selection, "2000") +
          Options{
              {"--replay CASE", &common.replay, "Run only the case that a finding names"},
              Option("--edges", &arguments->edges, "List how many cases were in each edge class")
                  .excludes({"--infer"}),
              Option("--strict", &common.strict, "Count warnings as errors").needs({"--infer", "--port"})} +
          domain_options(common.selection, {"--port"}) + report_options(common.files) +
          port_options(arguments->port) + shape_function_options(arguments->infer),
      R"(Examples:
  npuref check                                  our own inference, reference and kernels
  npuref check --infer foo_infershape.cpp       your shape function
  npuref check MhcPre --port ./my_port          your kernel, run as ./my_port CASE OUT)",
      [&program, arguments] { return check(program, *arguments); }};
}

}  // namespace npuref::cli
