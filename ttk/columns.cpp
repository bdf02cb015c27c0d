#include "npuref/ttk/columns.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "npuref/io/table.h"
#include "npuref/io/text.h"

namespace npuref::ttk {
namespace {

constexpr std::string_view kChangeTheCall =
    "attributes attributes1 attributes2 attributes3 attributes4 attributes5 attributes6 attributes7 "
    "attributes8 "
    "attributes9 input_data_ranges input_dtypes input_formats input_ori_formats input_ori_shapes "
    "input_shapes "
    "is_enabled manual_golden_binaries manual_input_binaries manual_tensor_binaries output_dtypes "
    "output_formats "
    "output_ori_formats output_shapes output_tensor_indexes soc_series tensor_dtypes tensor_formats "
    "tensor_list_distribution tensor_storage_shapes tensor_view_offsets tensor_view_shapes "
    "tensor_view_strides";

constexpr std::string_view kOthers =
    "absolute_precision api_name dump_file_prefix network_name op_name output_inplace_indexes "
    "output_ori_shapes "
    "output_shape_unknown_indexes precision_tolerances priority remark scalar_data_ranges scalar_dtypes "
    "testcase_name "
    // The older schema's.
    "manual_input_data_binaries manual_output_data_binaries other_compilation_params other_runtime_params "
    "stc_input_as_list_distribution stc_input_dtypes stc_input_formats stc_inputs stc_outputs";

constexpr std::pair<std::string_view, std::string_view> kShortForms[] = {
    {"attrs", "attributes"}, {"data_ranges", "input_data_ranges"}, {"input_ranges", "input_data_ranges"}};

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

bool is_known_column(std::string_view name) {
  static const std::vector<std::string> kKeys = [] {
    std::vector<std::string> keys;
    for (const std::string_view list : {kChangeTheCall, kOthers}) {
      std::ranges::transform(io::split(list, ' '), std::back_inserter(keys), io::column_key);
    }
    return keys;
  }();
  return std::ranges::count(kKeys, io::column_key(name)) > 0;
}

std::string_view likely_column(std::string_view name) {
  const std::string key = io::column_key(name);
  std::string_view best;
  std::size_t fewest_edits = 3;
  const auto consider = [&](std::string_view spelling, std::string_view column) {
    if (key.size() > spelling.size() + fewest_edits) return;
    const std::size_t edits = edit_distance(key, io::column_key(spelling));
    if (edits >= fewest_edits) return;
    fewest_edits = edits;
    best = column;
  };
  for (const std::string_view column : io::split(kChangeTheCall, ' ')) consider(column, column);
  for (const auto& [spelling, column] : kShortForms) consider(spelling, column);
  return best;
}

}  // namespace npuref::ttk
