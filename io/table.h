#pragma once

#include <map>
#include <span>

#include "npuref/io/csv.h"

namespace npuref::io {

// "Test Case-Name" and "testcase_name" have one key.
std::string column_key(std::string_view name);

// A CSV file as people save it: with a byte order mark, another separator, a title above the header, blank
// rows, or column names in another letter case. Errors name the line.
class Table {
 public:
  // The header is the first line that has one of `key_columns`. `text` must outlive the table.
  Table(std::string_view text, std::span<const std::string_view> key_columns);

  // The next row that is neither blank nor the header again.
  std::optional<CsvRecord> next_row();
  // Throws Error if the row has cells beyond the header's, or if the file ends within it.
  void check_width(const CsvRecord& row) const;

  const std::vector<std::string>& header() const { return header_.cells; }
  // The position of a column, by its name in snake case.
  std::optional<std::size_t> find_column(std::string_view name) const;
  // Empty if there is no such column.
  std::string_view cell(const CsvRecord& row, std::string_view column) const;

 private:
  bool find_header(std::span<const std::string_view> key_columns);

  CsvReader reader_;
  CsvRecord header_{};
  std::map<std::string, std::size_t> columns_;
};

}  // namespace npuref::io
