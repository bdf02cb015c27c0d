#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "npuref/cases/choices.h"
#include "npuref/io/case_file.h"

// From a TTK case file to our cases, a row at a time.
namespace npuref::ttk {

// Which rows to take, and the seed of their data.
struct RowChoice {
  std::span<const Operator> known;
  std::vector<const Operator*> wanted;
  std::optional<Soc> soc;
  std::optional<std::int64_t> most_of_each;
  cases::Shard shard;
  std::uint64_t seed = 0;
  std::function<void(Call&, std::uint32_t seed)> prepare;  // an input function, for inputs that were drawn
};

struct RowListener {
  // `name` is fit for a file name. The case has expected outputs only if the row gives files of them.
  std::function<void(const std::string& name, const io::CaseFile&)> on_case;
  std::function<void(const std::string&)> on_warning;
  std::function<void(const std::string&)> on_broken_row;
  std::function<void(std::int64_t done, std::int64_t total)> on_progress;
};

struct RowCounts {
  std::int64_t converted = 0;
  std::int64_t broken = 0;
  std::int64_t in_other_shards = 0;
  std::string skipped;  // such as "; skipped 2 disabled"
};

// Throws Error if the file as a whole cannot be read.
RowCounts convert_rows(const std::filesystem::path& csv, const RowChoice& choice,
                       const RowListener& listener);

}  // namespace npuref::ttk
