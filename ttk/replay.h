#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "npuref/cases/choices.h"
#include "npuref/core/call.h"
#include "npuref/io/folder_update.h"

// What TTK needs to run our cases: a CSV in Kernel form, and a directory of data for each of its rows.
namespace npuref::ttk {

std::string csv_header();
std::string csv_row(const std::string& name, const Call& call);

// False if the device reaches some inputs through pointers, which no file can set.
bool is_replayable(const Signature& signature);

// Adds cases to a folder, beside those that it has. Each shard has a CSV of its own. Throws Error.
class ReplayWriter {
 public:
  ReplayWriter(io::FolderUpdate& folder, const cases::Shard& shard);

  // `name` must be fit for a file name.
  void add(const std::string& name, const Call& call, const NamedTensors& expected);
  // Call it as the folder is committed.
  void write_csv() const;

  // For the user, in whole lines.
  std::string instructions() const;

 private:
  io::FolderUpdate* folder_;
  std::filesystem::path csv_;
  std::vector<std::string> rows_;
  std::set<std::string> not_replayable_;
};

}  // namespace npuref::ttk
