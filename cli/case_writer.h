#pragma once

#include <optional>
#include <string>

#include "npuref/cli/gen_command.h"
#include "npuref/io/case_file.h"
#include "npuref/io/folder_update.h"
#include "npuref/ttk/replay.h"

namespace npuref::cli {

// Writes `gen`'s directory: case files with their expected outputs and, with --ttk, TTK's CSV and replay
// data. Nothing that is there is lost.
class CaseWriter {
 public:
  explicit CaseWriter(const GenArguments& arguments);

  // Without `expected`, the reference gives them.
  void write(const std::string& name, const Call& call, const io::Metadata& metadata,
             NamedTensors expected = {});
  void finish();

 private:
  io::FolderUpdate folder_;
  std::optional<ttk::ReplayWriter> replay_;
};

}  // namespace npuref::cli
