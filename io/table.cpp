#include "npuref/io/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "npuref/io/text.h"

namespace npuref::io {
namespace {

constexpr int kMaxTitleLines = 100;

std::string_view as_utf8(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with("PK\x03\x04")) throw Error("it is an Excel workbook; save it as CSV");
  if (text.substr(0, 4096).find('\0') != std::string_view::npos) {
    throw Error("it is UTF-16, or not text at all; save it as CSV in UTF-8");
  }
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace

std::string column_key(std::string_view name) {
  std::string key;
  for (const unsigned char c : name) {
    if (c != '_' && c != ' ' && c != '-') key += static_cast<char>(std::tolower(c));
  }
  return key;
}

Table::Table(std::string_view text, std::span<const std::string_view> key_columns) : reader_(text, ',') {
  text = as_utf8(text);
  for (const char separator : {',', ';', '\t', '|'}) {
    reader_ = CsvReader(text, separator);
    if (find_header(key_columns)) return;
  }
  throw Error(
      fmt::format("there is no header row: no line has a column named {}", fmt::join(key_columns, " or ")));
}

bool Table::find_header(std::span<const std::string_view> key_columns) {
  const auto is_key = [&](const std::string& cell) {
    return std::ranges::count(key_columns, column_key(cell), column_key) > 0;
  };
  for (int i = 0; header_.cells.empty(); ++i) {
    std::optional<CsvRecord> record = reader_.next();
    if (!record || i > kMaxTitleLines) return false;
    if (std::ranges::any_of(record->cells, is_key)) header_ = *std::move(record);
  }
  for (std::size_t i = 0; i < header_.cells.size(); ++i) {
    if (!header_.cells[i].empty() && !columns_.emplace(column_key(header_.cells[i]), i).second) {
      throw Error(fmt::format("line {}, column {}: the header has {} twice", header_.line, i + 1,
                              excerpt(header_.cells[i])));
    }
  }
  return true;
}

std::optional<CsvRecord> Table::next_row() {
  std::optional<CsvRecord> row = reader_.next();
  while (row && (row->is_blank() || row->cells == header_.cells)) row = reader_.next();
  return row;
}

void Table::check_width(const CsvRecord& row) const {
  const std::size_t width = header_.cells.size();
  if (row.cells.size() < width && !row.terminated) {
    throw Error(fmt::format("line {}, column {}: the file ends within this row", row.line, row.cells.size()));
  }
  for (std::size_t i = width; i < row.cells.size(); ++i) {
    if (row.cells[i].empty()) continue;
    throw Error(
        fmt::format("line {}, column {}: the header has only {} columns; a cell with a comma needs quotes",
                    row.line, i + 1, width));
  }
}

std::optional<std::size_t> Table::find_column(std::string_view name) const {
  const auto found = columns_.find(column_key(name));
  return found == columns_.end() ? std::nullopt : std::optional(found->second);
}

std::string_view Table::cell(const CsvRecord& row, std::string_view column) const {
  const std::optional<std::size_t> position = find_column(column);
  return position && *position < row.cells.size() ? row.cells[*position] : std::string_view();
}

}  // namespace npuref::io
