#include "npuref/cli/case_writer.h"

#include <fmt/format.h>

#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/core/error.h"
#include "npuref/runtime/run.h"
#include "npuref/ttk/replay.h"

namespace npuref::cli {

CaseWriter::CaseWriter(const GenArguments& arguments) : directory_(arguments.directory) {
  io::make_directories(directory_);
  if (!arguments.ttk) return;
  const cases::Shard shard = selected_shard(arguments.selection);
  csv_path_ =
      directory_ / (shard.count == 1 ? "npuref_cases.csv" : fmt::format("npuref_cases_{}.csv", shard.index));
  std::error_code no_such_file;
  if (std::filesystem::equivalent(arguments.csv, csv_path_, no_such_file)) {
    throw Error(csv_path_.string() + " is also the input; choose another directory");
  }
  csv_.emplace(csv_path_).write(ttk::csv_header());
}

void CaseWriter::write(const std::string& name, const Call& call, io::Metadata metadata) {
  const NamedTensors expected = run(call, Backend::Reference);
  io::write_case(directory_ / (name + ".safetensors"), call, expected, std::move(metadata));
  if (!csv_) return;
  ttk::write_replay_directory(directory_, name, call, expected);
  csv_->write(ttk::csv_row(name, call));
  if (!ttk::is_replayable(call.signature())) not_replayable_.insert(call.signature().name);
}

void CaseWriter::finish() {
  if (!csv_) return;
  csv_->commit();
  print(fmt::format("For TTK: -i {} --manual-data-dirs {}\n", csv_path_.string(), directory_.string()));
  for (const std::string_view op : not_replayable_) {
    print(fmt::format(
        "warning: {} reads buffers through pointers, which TTK's replay cannot set; run its case files "
        "through a port of your own\n",
        op));
  }
}

}  // namespace npuref::cli
