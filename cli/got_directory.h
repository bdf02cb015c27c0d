#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "npuref/judge/dump.h"
#include "npuref/ttk/dump.h"

namespace npuref::cli {

// A directory of a port's answers, paired with cases by name: NAME.safetensors (or .pt, .npz), NAME.skip, or
// TTK's dumps.
class GotDirectory {
 public:
  explicit GotDirectory(std::filesystem::path directory);

  // Adds to the report a result for each answer to the case, or counts the case as skipped.
  void judge(const std::filesystem::path& case_path, const io::CaseFile& file, verify::CompareOptions options,
             verify::Report& report);

  // The files of tensors that belong to none of these cases.
  verify::Unjudged unpaired(const std::vector<std::filesystem::path>& cases) const;

 private:
  std::filesystem::path directory_;
  ttk::DumpDirectory dumps_;
};

// Adds the result for one output file, or counts the case as skipped if that is a NAME.skip.
void judge_file(const std::string& name, const Call& call, const std::filesystem::path& got,
                const verify::DumpOrigin& origin, const verify::CompareOptions& options,
                verify::Report& report);

}  // namespace npuref::cli
