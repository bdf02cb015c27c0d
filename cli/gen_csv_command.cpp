#include <fmt/format.h>

#include <iostream>

#include "npuref/cli/case_writer.h"
#include "npuref/cli/terminal.h"
#include "npuref/core/error.h"
#include "npuref/ttk/conversion.h"

namespace npuref::cli {

int gen_from_csv(const Program& program, const GenArguments& arguments) {
  const Selection& selection = arguments.selection;
  const ttk::RowChoice choice{
      .known = program.operators,
      .wanted = selected_operators(program, selection),
      .soc = selection.soc.empty() ? std::nullopt : std::optional(parse_soc(selection.soc)),
      .most_of_each = selection.cases,
      .shard = selected_shard(selection),
      .seed = selection.seed,
      .prepare = program.prepare_row};
  CaseWriter writer(arguments);
  const ttk::RowCounts counts = ttk::convert_rows(
      arguments.csv, choice,
      {.on_case =
           [&](const std::string& name, const io::CaseFile& file) {
             writer.write(name, file.call, file.metadata, file.expected);
           },
       .on_warning = [](const std::string& message) { print("warning: " + message + "\n"); },
       .on_broken_row =
           [&](const std::string& message) {
             print("");
             std::cerr << "npuref: " << arguments.csv << ": " << message << '\n';
           },
       .on_progress = std::bind_front(show_progress, "rows")});
  print(fmt::format("{}: {} cases, seed {}, in {}{}\n", arguments.csv, counts.converted, selection.seed,
                    arguments.directory, counts.skipped));
  if (counts.converted > 0) writer.finish();
  if (counts.broken > 0) return 2;
  if (counts.converted + counts.in_other_shards == 0)
    throw Error(arguments.csv + " has no row to write a case for");
  return 0;
}

}  // namespace npuref::cli
