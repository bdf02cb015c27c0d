#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npuref::io {

inline constexpr std::size_t kMaxCellBytes = 1 << 20;
inline constexpr std::size_t kMaxColumns = 16384;

struct CsvRecord {
  std::int64_t line;               // where it starts, from 1
  std::vector<std::string> cells;  // unquoted and trimmed
  bool terminated = false;         // a line end follows it

  bool is_blank() const;
};

// Reads RFC 4180 text with any line ends, and tells where each record is, so that errors can. No library
// on both Debian and conda-forge reads rows of any width with doubled quotes and line breaks in cells.
class CsvReader {
 public:
  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  // Nothing at the end. Throws Error for an unclosed quote or past a limit.
  std::optional<CsvRecord> next();

 private:
  std::string read_cell(const CsvRecord& record);
  bool take(char c);
  bool take_line_end();

  std::string_view rest_;
  char separator_;
  std::int64_t line_ = 1;
};

// One comma-separated line, with its end.
std::string csv_line(const std::vector<std::string>& cells);

}  // namespace npuref::io
