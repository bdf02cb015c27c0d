#include "npuref/ttk/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <set>
#include <utility>

#include "npuref/core/signature.h"
#include "npuref/io/mapped_file.h"
#include "npuref/io/table.h"
#include "npuref/io/text.h"
#include "npuref/ttk/cells.h"
#include "npuref/ttk/columns.h"

namespace npuref::io {
namespace {

using namespace ttk_cells;
using Columns = std::initializer_list<std::string_view>;

constexpr std::string_view kAclnn = "aclnn";

// Cells may hold bare words, such as float16, ELEWISE or Ascend950.
Literal parse_cell(std::string_view cell) {
  if (cell.empty() || cell == "None") return {};
  const bool word =
      cell.find_first_of("([{'\"") == std::string_view::npos &&
      std::isalpha(static_cast<unsigned char>(cell[cell.starts_with('-') ? cell.size() > 1 : 0])) != 0;
  return word ? Literal{Literal::Kind::String, std::string(cell)} : parse_literal(cell);
}

// A name that is compared with ours, and would differ unseen.
void check_name(std::string_view name) {
  const std::string cause = name_non_ascii(name);
  if (!cause.empty()) throw Error(fmt::format("in {}, {}", excerpt(name), cause));
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  if (!std::ranges::all_of(name, is_plain))
    throw Error(excerpt(name) + " is not a name: it has a space or a sign in it");
}

struct UnknownColumn {
  std::size_t position;
  std::string_view meant;  // if it may be a slip for one that changes the call
  bool used = false;
};

class RowParser {
 public:
  RowParser(const Table& table, const CsvRecord& record, TtkRow& row)
      : table_(table), record_(record), row_(row) {}

  void parse(std::span<const UnknownColumn> unknown) {
    table_.check_width(record_);
    check_operator();
    parse_enabled();
    check_slips(unknown);
    row_.aclnn ? parse_aclnn_tensors() : parse_kernel_tensors();
    parse_attributes();
    with_cell({"soc_series"}, [&](const Literal& cell) {
      for (const Literal& chips : members(cell)) {
        for (const std::string_view chip : split(chips.string(), ',')) {
          check_name(chip);
          row_.soc_series.emplace_back(chip);
        }
      }
    });
    row_.dump_prefix = table_.cell(record_, "dump_file_prefix");
    if (row_.dump_prefix == "None") row_.dump_prefix.clear();
  }

 private:
  // Gives `use` the first of these columns that the file has (later ones are older names), and places its
  // errors.
  void with_cell(Columns names, const std::function<void(const Literal&)>& use) const {
    const auto* name =
        std::ranges::find_if(names, [&](auto column) { return table_.find_column(column).has_value(); });
    try {
      use(name == names.end() ? Literal{} : parse_cell(table_.cell(record_, *name)));
    } catch (const Error& error) {
      if (name == names.end())
        throw Error(fmt::format("line {}: there is no column {}", record_.line, *names.begin()));
      throw Error(fmt::format("line {}, column {} ({}): {}", record_.line, *table_.find_column(*name) + 1,
                              *name, error.what()));
    }
  }

  // The same for a cell that only a case with data needs, so that shape functions still get the row.
  void for_data(Columns names, const std::function<void(const Literal&)>& use) {
    try {
      with_cell(names, use);
    } catch (const Error& error) {
      if (row_.obstacle.empty()) row_.obstacle = error.what();
    }
  }

  void check_operator() {
    const std::string_view column =
        table_.cell(record_, "api_name").empty() && table_.find_column("op_name") ? "op_name" : "api_name";
    // Without an operator the row is broken whichever operators are wanted.
    const std::string op = std::exchange(row_.op, {});
    at_place(fmt::format("line {}, column {} ({})", record_.line, *table_.find_column(column) + 1, column),
             [&] {
               if (op.empty()) throw Error("it is empty");
               check_name(op);
             });
    row_.op = op;
  }

  void check_slips(std::span<const UnknownColumn> unknown) const {
    for (const UnknownColumn& column : unknown) {
      if (column.position >= record_.cells.size()) return;
      if (column.meant.empty() || record_.cells[column.position].empty()) continue;
      throw Error(fmt::format(
          "line {}, column {}: TTK has no column {}; if {} is meant, rename it, else remove it", record_.line,
          column.position + 1, excerpt(table_.header()[column.position]), column.meant));
    }
  }

  void parse_kernel_tensors() {
    parse_inputs({"input_shapes", "stc_inputs"}, {"input_dtypes", "stc_input_dtypes"},
                 {"input_formats", "stc_input_formats"});
    for_data({"manual_input_binaries", "manual_input_data_binaries"},
             std::bind_front(set_files, std::ref(row_.inputs)));
    with_cell({"output_shapes", "stc_outputs"}, [&](const Literal& cell) {
      if (cell.kind != Literal::Kind::String) row_.outputs = parse_shapes(cell);
    });
    with_cell({"output_dtypes"}, [&](const Literal& cell) { set_dtypes(cell, row_.outputs); });
    parse_formats(row_.outputs, {"output_formats"}, "output_ori_formats");
    parse_goldens();
  }

  void parse_aclnn_tensors() {
    parse_inputs({"tensor_view_shapes"}, {"tensor_dtypes"}, {"tensor_formats"});
    for_data({"tensor_view_strides"}, [&](const Literal& cell) { check_strides(cell, row_.inputs); });
    for_data({"tensor_view_offsets"}, [&](const Literal& cell) { check_offsets(cell, row_.inputs); });
    for_data({"tensor_storage_shapes"},
             [&](const Literal& cell) { check_storage_shapes(cell, row_.inputs); });
    for_data({"manual_tensor_binaries", "manual_input_binaries"},
             std::bind_front(set_files, std::ref(row_.inputs)));
    with_cell({"output_tensor_indexes"}, [&](const Literal& cell) { move_outputs(cell); });
    // A file for an output only fills its buffer beforehand.
    set_texts({Literal::Kind::String}, row_.outputs, &TtkTensor::file);
    parse_goldens();
    for_data({"scalar_dtypes"}, [&](const Literal& cell) {
      if (!members(cell).empty())
        row_.warnings.emplace_back("scalars are not drawn at random; attributes gives their values");
    });
  }

  // Unlike a dtype, a lone file is only the first tensor's.
  static void set_files(Slots& slots, Literal cell) {
    if (members(cell).empty()) return;
    if (slots.empty()) throw Error("the row gives no shapes for these files");
    if (!cell.is_sequence()) cell = {Literal::Kind::Sequence, "", {cell}};
    if (cell.items.size() == 1) cell.items.resize(slots.size());
    set_texts(cell, slots, &TtkTensor::file);
  }

  void parse_goldens() {
    for_data({"manual_golden_binaries", "manual_output_data_binaries"},
             std::bind_front(set_files, std::ref(row_.outputs)));
  }

  // Later columns replace what earlier ones say of an attribute.
  void parse_attributes() {
    const auto add = [&](const Literal& cell) { add_attributes(cell); };
    with_cell({"attributes"}, add);
    for (int i = 1; i <= 9; ++i) with_cell({fmt::format("attributes{}", i)}, add);
    with_cell({"other_compilation_params"}, add);
    with_cell({"other_runtime_params"}, add);
    std::set<std::string> later;
    std::ranges::reverse(row_.attributes);
    std::erase_if(row_.attributes,
                  [&](const auto& attribute) { return !later.insert(attribute.first).second; });
    std::ranges::reverse(row_.attributes);
  }

  void parse_enabled() {
    with_cell({"is_enabled"}, [&](const Literal& cell) {
      row_.enabled = !same_name(cell.text, "false") && cell.text != "0";
      if (row_.enabled && !cell.is_none() && !same_name(cell.text, "true") && cell.text != "1") {
        throw Error(fmt::format("{} is not True or False", excerpt(to_python(cell))));
      }
    });
  }

  void parse_inputs(Columns shapes, Columns dtypes, Columns formats) {
    with_cell(shapes, [&](const Literal& cell) {
      if (cell.is_none()) throw Error("it is empty");
      row_.inputs = parse_shapes(cell);
    });
    with_cell(dtypes, [&](const Literal& cell) { set_dtypes(cell, row_.inputs); });
    with_cell({"input_data_ranges"}, [&](const Literal& cell) {
      set_ranges(cell, row_.inputs);
      if (has_spare_ranges(cell, row_.inputs))
        row_.warnings.emplace_back("input_data_ranges has more ranges than there are tensors");
    });
    for_data({"input_ori_shapes"}, [&](const Literal& cell) { set_origin_shapes(cell, row_.inputs); });
    parse_formats(row_.inputs, formats, "input_ori_formats");
    for_data({"tensor_list_distribution", "stc_input_as_list_distribution"}, [](const Literal& cell) {
      if (!members(cell).empty())
        throw Error("this older way to group tensors is not read; nest the list's shapes instead");
    });
  }

  void parse_formats(Slots& slots, Columns formats, std::string_view origin_formats) {
    for_data(formats, [&](const Literal& cell) {
      set_texts(cell, slots, &TtkTensor::format);
      set_texts(cell, slots, &TtkTensor::origin_format);
      check_formats(slots);
    });
    for_data({origin_formats}, [&](const Literal& cell) {
      set_texts(cell, slots, &TtkTensor::origin_format);
      if (!cell.is_none()) check_formats(slots);
    });
  }

  // With no indexes, the last tensor is the output.
  void move_outputs(const Literal& indexes) {
    const std::int64_t count = std::ssize(row_.inputs);
    std::set<std::int64_t> outputs;
    for (const Literal& literal : members(indexes)) {
      const std::int64_t index = literal.integer();
      if (index < -count || index >= count) throw Error(fmt::format("the row has no tensor {}", index));
      outputs.insert(index < 0 ? index + count : index);
    }
    if (indexes.is_none()) outputs.insert(count - 1);
    Slots all = std::exchange(row_.inputs, {});
    for (std::int64_t i = 0; i < count; ++i)
      (outputs.contains(i) ? row_.outputs : row_.inputs).push_back(std::move(all[i]));
  }

  void add_attributes(const Literal& cell) {
    if (cell.is_none()) return;
    if (cell.kind != Literal::Kind::Dict)
      throw Error(fmt::format("{} is not a dict", excerpt(to_python(cell))));
    for (std::size_t i = 0; i < cell.items.size(); i += 2) {
      const std::string& key = cell.items[i].string();
      if (key.find_first_of("!#@") != 0) row_.attributes.emplace_back(key, cell.items[i + 1]);
    }
  }

  const Table& table_;
  const CsvRecord& record_;
  TtkRow& row_;
};

}  // namespace

bool TtkRow::is_for(std::string_view cann_name) const {
  if (!aclnn || op.empty()) return same_name(op, cann_name);
  const std::string_view api = std::string_view(op).substr(kAclnn.size());
  const std::size_t version = api.find_last_not_of("0123456789");
  const bool versioned = version != std::string_view::npos && version + 1 < api.size() && api[version] == 'V';
  return same_name(api, cann_name) || (versioned && same_name(api.substr(0, version), cann_name));
}

std::vector<TtkRow> parse_ttk_csv(std::string_view text, std::vector<std::string>* unknown) {
  if (text.size() > kMaxCsvBytes)
    throw Error(fmt::format("it takes {} bytes; the limit is {}", text.size(), kMaxCsvBytes));
  static constexpr std::array<std::string_view, 2> kKeyColumns = {"op_name", "api_name"};
  Table table(text, kKeyColumns);
  std::size_t count = 0;
  for (Table ahead = table; ahead.next_row();) {
    if (++count > kMaxCsvRows) throw Error(fmt::format("it has more than {} rows, the limit", kMaxCsvRows));
  }
  std::vector<UnknownColumn> columns;
  for (std::size_t position = 0; const std::string& name : table.header()) {
    if (!ttk::is_known_column(name)) columns.push_back({position, ttk::likely_column(name)});
    ++position;
  }
  std::vector<TtkRow> rows;
  while (const std::optional<CsvRecord> record = table.next_row()) {
    for (auto column = columns.begin(); column != columns.end() && column->position < record->cells.size();
         ++column) {
      column->used |= !record->cells[column->position].empty();
    }
    TtkRow& row = rows.emplace_back(TtkRow{record->line, std::string(table.cell(*record, "testcase_name"))});
    row.op = table.cell(*record, "api_name");
    row.aclnn = same_name(row.op.substr(0, kAclnn.size()), kAclnn);
    // Any other api_name is a framework's function, in a form of its own.
    if (!row.op.empty() && !row.aclnn) continue;
    if (row.op.empty()) row.op = table.cell(*record, "op_name");
    try {
      RowParser(table, *record, row).parse(columns);
    } catch (const Error& error) {
      row.error = error.what();
    }
  }
  for (const UnknownColumn& column : columns) {
    const std::string& name = table.header()[column.position];
    if (unknown == nullptr || !column.used) continue;
    unknown->push_back(name.empty() ? fmt::format("column {}", column.position + 1) : excerpt(name));
  }
  return rows;
}

std::vector<TtkRow> read_ttk_csv(const std::filesystem::path& path, std::vector<std::string>* unknown) {
  const io::Bytes bytes = io::map_file(path);
  return at_place(path.string(), [&] { return parse_ttk_csv(bytes.text(), unknown); });
}

}  // namespace npuref::io
