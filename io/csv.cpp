#include "npuref/io/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

#include "npuref/io/text.h"

namespace npuref::io {
namespace {

[[noreturn]] void fail(const CsvRecord& record, std::string_view what) {
  throw Error(fmt::format("line {}, column {}: {}", record.line, record.cells.size() + 1, what));
}

}  // namespace

bool CsvRecord::is_blank() const { return std::ranges::all_of(cells, &std::string::empty); }

bool CsvReader::take(char c) {
  const bool found = rest_.starts_with(c);
  rest_.remove_prefix(found ? 1 : 0);
  return found;
}

bool CsvReader::take_line_end() {
  const bool carriage_return = take('\r');
  const bool found = take('\n') || carriage_return;
  line_ += found ? 1 : 0;
  return found;
}

std::string CsvReader::read_cell(const CsvRecord& record) {
  while (take(' ') || (separator_ != '\t' && take('\t'))) {
  }
  std::string cell;
  bool quoted = take('"');
  while (!rest_.empty() && (quoted || (rest_[0] != separator_ && rest_[0] != '\r' && rest_[0] != '\n'))) {
    if (cell.size() == kMaxCellBytes)
      fail(record, fmt::format("a cell may take at most {} bytes", kMaxCellBytes));
    if (quoted && take('"')) {
      quoted = take('"');
      if (quoted) cell += '"';
    } else if (take_line_end()) {
      cell += '\n';
    } else {
      cell += rest_[0];
      rest_.remove_prefix(1);
    }
  }
  if (quoted) fail(record, "the quote that opens this cell is never closed");
  return std::string(trim(cell));
}

std::optional<CsvRecord> CsvReader::next() {
  if (rest_.empty()) return std::nullopt;
  CsvRecord record{line_};
  do {
    if (record.cells.size() == kMaxColumns)
      fail(record, fmt::format("a row may have at most {} cells", kMaxColumns));
    record.cells.push_back(read_cell(record));
  } while (take(separator_));
  record.terminated = take_line_end();
  return record;
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::ostringstream line;
  for (const char* separator = ""; const std::string& cell : cells) {
    line << std::exchange(separator, ",");
    if (cell.find_first_of(",\"\r\n") == std::string::npos) {
      line << cell;
    } else {
      line << std::quoted(cell, '"', '"');
    }
  }
  return line.str() + '\n';
}

}  // namespace npuref::io
