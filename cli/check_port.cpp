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
std::vector<std::string> same_check(const CheckArguments& arguments, const Operator& op) {
  const PortArguments& port = arguments.port;
  std::vector<std::string> words = {"npuref", "check", std::string(op.name()), "--port", *port.command};
  if (port.persistent) words.emplace_back("--persistent");
  if (port.large) words.emplace_back("--large");
  if (port.timeout != PortArguments{}.timeout) words.push_back(fmt::format("--timeout={}", port.timeout));
  if (port.criterion != PortArguments{}.criterion) words.push_back("--criterion=" + port.criterion);
  if (!arguments.selection.soc.empty()) words.push_back("--soc=" + arguments.selection.soc);
  return words;
}

}  // namespace

verify::Report check_port(const CheckArguments& arguments) {
  const auto& [command, persistent, timeout, shrink_time, failures, criterion, large] = arguments.port;
  const Selection& selection = arguments.selection;
  const std::vector<const Operator*> selected = selected_operators(selection);
  if (!arguments.replay.empty() && selected.size() != 1)
    throw Error("--replay needs the one operator that the case is of");
  properties::PortOptions options{.seed = selection.seed,
                                  .shard = selected_shard(selection),
                                  .large = large,
                                  .criterion = verify::parse_criterion(criterion),
                                  .shrink_seconds = shrink_time,
                                  .failures = failures,
                                  .only_case = arguments.replay,
                                  .progress = show_progress};
  options.cases = selection.cases.value_or(options.cases);
  const properties::Port port = port::make_port({*command, persistent, timeout});

  // A parent that serves the port reads its requests from our standard output.
  const bool serves_parent = *command == port::kParent;
  const auto show = serves_parent ? [](std::string_view text) { std::cerr << text; } : print;
  verify::Report report{selection.seed};
  for (const Operator* op : selected) {
    options.soc = selected_chip(selection, *op);
    if (!serves_parent) options.command = same_check(arguments, *op);
    show(report::to_text(report.results.emplace_back(properties::check_port(*op, port, options))));
  }
  show(report::tally(report));
  return report;
}

}  // namespace npuref::cli
