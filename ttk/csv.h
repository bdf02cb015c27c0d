#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/shape.h"
#include "npuref/io/literal.h"

// The case files of TTK, CANN's test runner, in Kernel and ACLNN form, for any operator.
namespace npuref::io {

inline constexpr std::size_t kMaxCsvBytes = 64 << 20;
inline constexpr std::size_t kMaxCsvRows = 200000;

// Data is uniform from `low` to `high`; these two and the `extras` are also planted as they are.
struct TtkRange {
  double low = -2;
  double high = 2;
  std::vector<double> extras;
};

struct TtkTensor {
  std::string dtype;  // as written; it need not be one that find_dtype() knows
  Shape shape;
  TtkRange range;
  std::string file;  // of its values, or an output's golden values; empty unless the row names one
  // Of an input, as the model has it. The shape is missing if the row's columns for these cannot be read.
  std::optional<Shape> origin_shape;
  std::string origin_format = "ND";
  std::string format = "ND";
};

// An operand: no tensor if it is omitted, else one, or a list's members.
struct TtkSlot {
  std::vector<TtkTensor> tensors;
  bool is_list = false;
};

struct TtkRow {
  std::int64_t line = 0;
  std::string name;  // testcase_name: users' text, not fit for a path
  std::string op;    // op_name or api_name, as written
  bool aclnn = false;
  bool enabled = true;
  std::string error;  // for a broken row, "line L, column C (NAME): what is wrong"; the rest is then unusable
  std::string obstacle;  // in the same form, what keeps a sound row from becoming a case with data
  std::vector<std::string> warnings;
  std::string dump_prefix;

  std::vector<TtkSlot> inputs;
  std::vector<TtkSlot> outputs;  // none if the row names a rule, such as ELEWISE, in place of shapes
  // In the row's order, less those that TTK keeps to itself ("!", "#", "@"). One that names an input gives
  // its values.
  std::vector<std::pair<std::string, Literal>> attributes;
  std::vector<std::string> soc_series;  // a leading "-" excludes a chip

  // Whether the row is for the operator of that CANN name: "DynamicMxQuant" takes dynamic_mx_quant and
  // aclnnDynamicMxQuantV2.
  bool is_for(std::string_view cann_name) const;
};

// Every row, broken ones too. Throws Error if the file as a whole cannot be read. `unknown` gets the quoted
// names of the columns that hold something and are not understood.
std::vector<TtkRow> parse_ttk_csv(std::string_view text, std::vector<std::string>* unknown = nullptr);
std::vector<TtkRow> read_ttk_csv(const std::filesystem::path& path,
                                 std::vector<std::string>* unknown = nullptr);

}  // namespace npuref::io
