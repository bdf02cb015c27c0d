#include "npuref/cli/check_port.h"

#include <fmt/format.h>

#include <iostream>

#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/properties/ports/command.h"
#include "npuref/report/render.h"

namespace npuref::cli {
namespace {

// The words of this check that bear on a single case.
std::vector<std::string> same_check(const Program& program, const CheckArguments& arguments,
                                    const PortArguments& port, const Operator& op) {
  std::vector<std::string> words = program.command("check");
  words.insert(words.end(), {op.name(), "--port", *port.command});
  if (port.persistent) words.emplace_back("--persistent");
  if (port.large) words.emplace_back("--large");
  if (port.timeout != PortArguments{}.timeout) words.push_back(fmt::format("--timeout={}", port.timeout));
  if (port.criterion != PortArguments{}.criterion) words.push_back("--criterion=" + port.criterion);
  if (!arguments.selection.soc.empty()) words.push_back("--soc=" + arguments.selection.soc);
  for (const std::string& condition : arguments.selection.only)
    words.insert(words.end(), {"--only", condition});
  if (arguments.strict) words.emplace_back("--strict");
  return words;
}

}  // namespace

Options port_options(PortArguments& port) {
  return option_group(
      "Testing a port",
      {{"--port COMMAND", &port.command,
        "Test this command, run as COMMAND CASE OUT on 200 cases unless told"},
       {"--persistent", &port.persistent, "Start it once, and send it a line for each case"},
       {"--timeout SECONDS", &port.timeout, "Seconds that a case may take (default: 60)"},
       {"--shrink-time SECONDS", &port.shrink_time, "Seconds to spend on shrinking (default: 60)"},
       {"--failures DIR", &port.failures,
        "Where failing cases are kept (default: npuref-failures; '' for nowhere)"},
       {"--criterion NAME", &port.criterion, "What decides: derived (default), mixed or stat_rel_err"},
       {"--large", &port.large, "Give every twentieth case a production size"}});
}

verify::Report check_port(const Program& program, const CheckArguments& arguments,
                          const PortArguments& port) {
  const auto& [command, persistent, timeout, shrink_time, failures, criterion, large] = port;
  const Selection& selection = arguments.selection;
  const std::vector<const Operator*> selected = selected_operators(program, selection);
  if (!arguments.replay.empty() && selected.size() != 1)
    throw Error("--replay needs the one operator that the case is of");
  properties::PortOptions options{.seed = selection.seed,
                                  .shard = selected_shard(selection),
                                  .large = large,
                                  .criterion = verify::parse_criterion(criterion),
                                  .shrink_seconds = shrink_time,
                                  .failures = failures,
                                  .only_case = arguments.replay,
                                  .progress = show_progress,
                                  .strict = arguments.strict,
                                  .only = selection.only,
                                  .huge = selection.huge};
  options.cases = selection.cases.value_or(options.cases);
  const properties::Callee under_test = port::make_port({*command, persistent, timeout});

  // A parent that serves the port reads its requests from our standard output.
  const bool serves_parent = *command == port::kParent;
  const auto show = serves_parent ? [](std::string_view text) { std::cerr << text; } : print;
  verify::Report report{selection.seed};
  for (const Operator* op : selected) {
    options.soc = selected_chip(selection, *op);
    options.keep_running = op != selected.back();
    if (!serves_parent) options.command = same_check(program, arguments, port, *op);
    show(report::to_text(report.results.emplace_back(properties::check_port(*op, under_test, options))));
  }
  show(report::tally(report));
  return report;
}

}  // namespace npuref::cli
