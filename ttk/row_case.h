#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npuref/runtime/operators.h"
#include "npuref/ttk/csv.h"

namespace npuref::ttk {

inline constexpr std::int64_t kMaxRowBytes = std::int64_t{8} << 30;

// Whether the row gives files for those operands.
bool names_files(const std::vector<io::TtkSlot>& slots);

// Null for a row of another operator.
const Operator* operator_of(const io::TtkRow& row, std::span<const Operator> among = operators());

// The chip that a row's case is for: `wanted`, or else the operator's first. Nothing if soc_series excludes
// it.
std::optional<Soc> chip_for(const Operator& op, const io::TtkRow& row, std::optional<Soc> wanted);

struct RowCase {
  Call call;             // valid, with all its data
  NamedTensors goldens;  // from the files that the row names, if any
  std::vector<std::string>
      warnings;  // outputs that the row types otherwise than inference, and device limits
};

// Reads the inputs from the files that the row names, or else draws them from its ranges; the same row name
// and seed give the same bytes. Throws Error for a broken or invalid row.
RowCase to_case(const Operator& op, const io::TtkRow& row, Soc soc, std::uint64_t seed,
                std::int64_t max_bytes = kMaxRowBytes);

}  // namespace npuref::ttk
