#include "npuref/cli/gen_command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/cases/suite.h"
#include "npuref/cli/case_writer.h"
#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"

namespace npuref::cli {
namespace {

int gen(const Program& program, const GenArguments& arguments) {
  if (!arguments.csv.empty()) return gen_from_csv(program, arguments);
  const Selection& selection = arguments.selection;
  const std::vector<const Operator*> selected = selected_operators(program, selection);
  const cases::Shard shard = selected_shard(selection);
  const std::int64_t cases = selection.cases.value_or(200);
  CaseWriter writer(arguments);

  for (const Operator* op : selected) {
    const Soc soc = selected_chip(selection, *op);
    cases::Suite suite(*op, soc, selection.seed, arguments.large);
    std::int64_t written = 0;
    for (std::int64_t number = 0; number < cases; ++number) {
      const cases::SuiteCase next = suite.next();
      if (!shard.contains(number)) continue;
      show_progress(op->name(), number, cases);
      writer.write(next.name, cases::expand(next.recipe),
                   {{"seed", std::to_string(selection.seed)},
                    {"edges", fmt::to_string(fmt::join(cases::edges_of(next.recipe), "; "))}});
      ++written;
    }
    print(fmt::format("{}: {} cases for {}, seed {}, in {}\n", op->name(), written, to_string(soc),
                      selection.seed, arguments.directory));
  }
  writer.finish();
  return 0;
}

}  // namespace

Command gen_command(Program& program) {
  const auto arguments = std::make_shared<GenArguments>();
  return {
      "gen", "Write case files with their expected outputs",
      selection_options(arguments->selection, "200") +
          Options{Option("-o,--output DIR", &arguments->directory, "The directory to write").required(),
                  {"--large", &arguments->large, "Give every twentieth case a production size"},
                  Option("--csv FILE", &arguments->csv, "Take the cases from the rows of a TTK case file")
                      .excludes({"--large"}),
                  {"--ttk", &arguments->ttk, "Also write a CSV and the replay directories that TTK reads"}},
      "Examples:\n  npuref gen MhcPre -o cases\n  npuref gen --csv my_cases.csv -o cases --ttk",
      [&program, arguments] { return gen(program, *arguments); }};
}

}  // namespace npuref::cli
