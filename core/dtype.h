#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace npuref {

// Element types, numbered as CANN's ge::DataType.
enum class DType : std::int32_t {
  Float32 = 0,
  Float16 = 1,
  Int8 = 2,
  Int32 = 3,
  UInt8 = 4,
  Int16 = 6,
  UInt16 = 7,
  UInt32 = 8,
  Int64 = 9,
  UInt64 = 10,
  Float64 = 11,
  Bool = 12,
  BFloat16 = 27,
  Float8E5M2 = 35,
  Float8E4M3 = 36,
  Float8E8M0 = 37,
  Float4E2M1 = 40,
  Float4E1M2 = 41,
};

std::span<const DType> all_dtypes();

// Bits per element. 4-bit types are stored two to a byte, the earlier element in the low nibble.
int bit_width(DType dtype);

bool is_floating(DType dtype);

// The name that TTK uses, such as "float8_e4m3fn".
std::string_view to_string(DType dtype);

// Takes TTK's names and the usual aliases ("bf16", "float", "e4m3", "float8_e8m0fnu") in any letter case.
std::optional<DType> find_dtype(std::string_view name);

std::optional<DType> find_dtype(std::int64_t cann_number);

}  // namespace npuref
