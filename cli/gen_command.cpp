#include "npuref/cli/gen_command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/cases/suite.h"
#include "npuref/cli/case_writer.h"
#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/reference/reference.h"

namespace npuref::cli {
namespace {

int gen(const Program& program, const GenArguments& arguments) {
  if (!arguments.csv.empty()) return gen_from_csv(program, arguments);
  const Selection& selection = arguments.selection;
  const std::vector<const Operator*> selected = selected_operators(program, selection);
  const cases::Shard shard = selected_shard(selection);
  const std::int64_t cases = selection.cases.value_or(200);
  // A bad --only is refused before anything is written.
  std::vector<cases::Suite> suites;
  suites.reserve(selected.size());
  for (const Operator* op : selected) {
    suites.emplace_back(*op, selected_chip(selection, *op), selection.seed, arguments.large,
                        cases::Domain(*op, selection.only));
  }
  CaseWriter writer(arguments);
  bool mostly_left_out = false;

  for (std::size_t i = 0; i < selected.size(); ++i) {
    const Operator& op = *selected[i];
    std::int64_t written = 0;
    std::int64_t left_out = 0;
    for (std::int64_t number = 0; number < cases + (selection.huge ? 1 : 0); ++number) {
      const std::optional<cases::SuiteCase> next = number < cases ? suites[i].next() : suites[i].next_huge();
      if (!next) print(fmt::format("{}: the chip and --only allow no case of 2^31 elements\n", op.name()));
      if (!next || !shard.contains(number)) continue;
      show_progress(op.name(), number, cases);
      try {
        writer.write(next->name, cases::expand(next->recipe),
                     {{"seed", std::to_string(selection.seed)},
                      {"edges", fmt::to_string(fmt::join(cases::edges_of(next->recipe), "; "))}});
        ++written;
      } catch (const reference::NoVerdict& error) {
        if (++left_out == 1)
          warn(fmt::format("{} is left out, as are any like it: {}", next->name, error.what()));
      }
    }
    print(fmt::format("{}: {} cases for {}, seed {}, in {}\n", op.name(), written,
                      to_string(selected_chip(selection, op)), selection.seed, arguments.directory));
    if (left_out > 0)
      print(fmt::format("{}: {} more left out, since the reference has no answer\n", op.name(), left_out));
    mostly_left_out |= left_out > written;
  }
  writer.finish();
  return mostly_left_out ? 2 : 0;
}

}  // namespace

Command gen_command(Program& program) {
  const auto arguments = std::make_shared<GenArguments>();
  return {
      "gen", "Write case files with their expected outputs",
      selection_options(arguments->selection, "200") + domain_options(arguments->selection) +
          Options{Option("-o,--output DIR", &arguments->directory, "The directory to write").required(),
                  {"--large", &arguments->large, "Give every twentieth case a production size"},
                  Option("--csv FILE", &arguments->csv, "Take the cases from the rows of a TTK case file")
                      .excludes({"--large", "--only", "--huge"}),
                  {"--ttk", &arguments->ttk, "Also write a CSV and the replay directories that TTK reads"}},
      "Examples:\n  npuref gen MhcPre -o cases\n  npuref gen --csv my_cases.csv -o cases --ttk",
      [&program, arguments] { return gen(program, *arguments); }};
}

}  // namespace npuref::cli
