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

namespace npuref::io {
namespace {

using Slots = std::vector<TtkSlot>;
using Columns = std::initializer_list<std::string_view>;

constexpr std::string_view kAclnn = "aclnn";

bool is_flat(const Literal& literal) { return std::ranges::none_of(literal.items, &Literal::is_sequence); }

// A lone value stands for a tuple of one.
std::span<const Literal> members(const Literal& literal) {
  return literal.is_sequence() ? std::span(literal.items) : std::span(&literal, literal.is_none() ? 0 : 1);
}

// Cells may hold bare words, such as float16, ELEWISE or Ascend950.
Literal parse_cell(std::string_view cell) {
  if (cell.empty() || cell == "None") return {};
  const bool word =
      cell.find_first_of("([{'\"") == std::string_view::npos &&
      std::isalpha(static_cast<unsigned char>(cell[cell.starts_with('-') ? cell.size() > 1 : 0])) != 0;
  return word ? Literal{Literal::Kind::String, std::string(cell)} : parse_literal(cell);
}

TtkTensor parse_shape(const Literal& dims) {
  TtkTensor tensor;
  for (const Literal& dim : members(dims)) tensor.shape.push_back(dim.integer());
  if (tensor.shape.size() > kMaxRank) {
    throw Error(fmt::format("a shape has rank {}; the limit is {}", tensor.shape.size(), kMaxRank));
  }
  return tensor;
}

Slots parse_shapes(const Literal& shapes) {
  const std::span<const Literal> all = members(shapes);
  if (!all.empty() && std::ranges::all_of(all, &Literal::is_number)) return {{{parse_shape(shapes)}}};
  Slots slots;
  for (const Literal& shape : all) {
    TtkSlot& slot = slots.emplace_back(TtkSlot{.is_list = !is_flat(shape)});
    for (const Literal& member : slot.is_list ? std::span(shape.items) : std::span(&shape, 1)) {
      if (!member.is_none()) slot.tensors.push_back(parse_shape(member));
    }
  }
  return slots;
}

// Pairs each tensor with its entry in a cell that has one entry for all, for each slot, or for each tensor.
template <class IsEntry, class Apply>
void distribute(const Literal& cell, Slots& slots, const IsEntry& is_entry, const Apply& apply) {
  static const Literal kNone;
  const auto pick = [&](const Literal* from, std::size_t index) {
    if (is_entry(*from)) return from;
    const std::vector<Literal>& items = from->sequence();
    return items.size() == 1 ? items.data() : index < items.size() ? &items[index] : &kNone;
  };
  std::size_t count = 0;
  for (const TtkSlot& slot : slots) count += slot.is_list ? slot.tensors.size() : 1;
  const bool flattened = count != slots.size() && cell.items.size() == count;
  for (std::size_t position = 0, flat = 0; TtkSlot & slot : slots) {
    for (std::size_t member = 0; member < slot.tensors.size(); ++member) {
      apply(slot.tensors[member], *pick(pick(&cell, flattened ? flat + member : position), member));
    }
    flat += slot.is_list ? slot.tensors.size() : 1;
    ++position;
  }
}

void set_dtypes(const Literal& cell, Slots& slots) {
  static constexpr std::size_t kLongestName = 64;
  distribute(cell, slots, std::not_fn(&Literal::is_sequence), [](TtkTensor& tensor, const Literal& dtype) {
    if (dtype.is_none())
      throw Error(fmt::format("the tensor of shape {} has no dtype", to_string(tensor.shape)));
    tensor.dtype = dtype.string().substr(0, kLongestName);
  });
}

void set_origin_formats(const Literal& cell, Slots& slots) {
  distribute(cell, slots, std::not_fn(&Literal::is_sequence), [](TtkTensor& tensor, const Literal& format) {
    if (!format.is_none()) tensor.origin_format = format.string();
  });
}

void set_origin_shapes(const Literal& cell, Slots& slots) {
  const Slots origins = cell.is_none() ? slots : parse_shapes(cell);
  for (std::size_t i = 0; i < std::min(slots.size(), origins.size()); ++i) {
    for (std::size_t k = 0; k < std::min(slots[i].tensors.size(), origins[i].tensors.size()); ++k) {
      slots[i].tensors[k].origin_shape = origins[i].tensors[k].shape;
    }
  }
}

double range_value(const Literal& value) {
  const auto spelled = value.kind == Literal::Kind::String ? parse_number<double>(value.text) : std::nullopt;
  return spelled ? *spelled : value.real();
}

void set_ranges(const Literal& cell, Slots& slots) {
  static constexpr std::size_t kMostValues = 64;
  distribute(cell, slots, is_flat, [](TtkTensor& tensor, const Literal& entry) {
    const std::span<const Literal> values = members(entry);
    if (values.size() > kMostValues || !is_flat(entry)) {
      throw Error(fmt::format("a range must be (low, high, extra...), of at most {} numbers", kMostValues));
    }
    if (values.empty()) return;
    const Literal& high = values[values.size() > 1 ? 1 : 0];
    if (!values[0].is_none()) tensor.range.low = range_value(values[0]);
    if (!high.is_none()) tensor.range.high = range_value(high);
    for (std::size_t i = 2; i < values.size(); ++i) tensor.range.extras.push_back(range_value(values[i]));
  });
}

class RowParser {
 public:
  RowParser(const Table& table, const CsvRecord& record, TtkRow& row)
      : table_(table), record_(record), row_(row) {}

  void parse() {
    table_.check_width(record_);
    if (row_.op.empty())
      with_cell({"op_name", "api_name"}, [](const Literal&) { throw Error("it is empty"); });
    parse_enabled();
    if (row_.aclnn) {
      parse_inputs({"tensor_view_shapes"}, {"tensor_dtypes"});
      with_cell({"output_tensor_indexes"}, [&](const Literal& cell) { move_outputs(cell); });
    } else {
      parse_inputs({"input_shapes", "stc_inputs"}, {"input_dtypes", "stc_input_dtypes"});
      with_cell({"output_shapes", "stc_outputs"}, [&](const Literal& cell) {
        if (cell.kind != Literal::Kind::String) row_.outputs = parse_shapes(cell);
      });
      with_cell({"output_dtypes"}, [&](const Literal& cell) { set_dtypes(cell, row_.outputs); });
    }
    for (const std::string_view column : {"attributes", "other_compilation_params", "other_runtime_params"}) {
      with_cell({column}, [&](const Literal& cell) { add_attributes(cell); });
    }
    with_cell({"soc_series"}, [&](const Literal& cell) {
      for (const Literal& chips : members(cell)) {
        for (const std::string_view chip : split(chips.string(), ',')) row_.soc_series.emplace_back(chip);
      }
    });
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

  void parse_enabled() {
    with_cell({"is_enabled"}, [&](const Literal& cell) {
      row_.enabled = !same_name(cell.text, "false") && cell.text != "0";
      if (row_.enabled && !cell.is_none() && !same_name(cell.text, "true") && cell.text != "1") {
        throw Error(fmt::format("{} is not True or False", excerpt(to_python(cell))));
      }
    });
  }

  void parse_inputs(Columns shapes, Columns dtypes) {
    with_cell(shapes, [&](const Literal& cell) {
      if (cell.is_none()) throw Error("it is empty");
      row_.inputs = parse_shapes(cell);
    });
    with_cell(dtypes, [&](const Literal& cell) { set_dtypes(cell, row_.inputs); });
    with_cell({"input_data_ranges"}, [&](const Literal& cell) { set_ranges(cell, row_.inputs); });
    parse_origins();
  }

  // Only shape functions see these, so a fault in them does not break the row.
  void parse_origins() {
    try {
      for (const std::string_view column : {"input_formats", "tensor_formats", "input_ori_formats"}) {
        with_cell({column}, [&](const Literal& cell) { set_origin_formats(cell, row_.inputs); });
      }
      with_cell({"input_ori_shapes"}, [&](const Literal& cell) { set_origin_shapes(cell, row_.inputs); });
    } catch (const Error&) {
      return;
    }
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
  if (!aclnn) return same_name(op, cann_name);
  const std::string_view api = std::string_view(op).substr(kAclnn.size());
  const std::size_t version = api.find_last_not_of("0123456789");
  const bool versioned = version != std::string_view::npos && version + 1 < api.size() && api[version] == 'V';
  return same_name(api, cann_name) || (versioned && same_name(api.substr(0, version), cann_name));
}

std::vector<TtkRow> parse_ttk_csv(std::string_view text) {
  if (text.size() > kMaxCsvBytes)
    throw Error(fmt::format("it takes {} bytes; the limit is {}", text.size(), kMaxCsvBytes));
  static constexpr std::array<std::string_view, 2> kKeyColumns = {"op_name", "api_name"};
  Table table(text, kKeyColumns);
  std::size_t count = 0;
  for (Table ahead = table; ahead.next_row();) {
    if (++count > kMaxCsvRows) throw Error(fmt::format("it has more than {} rows, the limit", kMaxCsvRows));
  }
  std::vector<TtkRow> rows;
  while (const std::optional<CsvRecord> record = table.next_row()) {
    TtkRow& row = rows.emplace_back(TtkRow{record->line, std::string(table.cell(*record, "testcase_name"))});
    row.op = table.cell(*record, "api_name");
    row.aclnn = same_name(row.op.substr(0, kAclnn.size()), kAclnn);
    // Any other api_name is a framework's function, in a form of its own.
    if (!row.op.empty() && !row.aclnn) continue;
    if (row.op.empty()) row.op = table.cell(*record, "op_name");
    try {
      RowParser(table, *record, row).parse();
    } catch (const Error& error) {
      row.error = error.what();
    }
  }
  return rows;
}

std::vector<TtkRow> read_ttk_csv(const std::filesystem::path& path) {
  const io::Bytes bytes = io::map_file(path);
  return at_place(path.string(), [&] { return parse_ttk_csv(bytes.text()); });
}

}  // namespace npuref::io
