#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "npuref/cli/gen_command.h"
#include "npuref/io/case_file.h"
#include "npuref/io/output_file.h"

namespace npuref::cli {

// Writes `gen`'s directory: case files with their expected outputs and, with --ttk, TTK's CSV and replay
// data.
class CaseWriter {
 public:
  explicit CaseWriter(const GenArguments& arguments);

  void write(const std::string& name, const Call& call, io::Metadata metadata);
  void finish();

 private:
  std::filesystem::path directory_;
  std::filesystem::path csv_path_;
  std::optional<io::OutputFile> csv_;
  std::set<std::string_view> not_replayable_;
};

}  // namespace npuref::cli
