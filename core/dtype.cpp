#include "npuref/core/dtype.h"

#include <algorithm>
#include <array>
#include <string>

#include "npuref/core/error.h"
#include "npuref/core/signature.h"

namespace npuref {
namespace {

struct DTypeInfo {
  DType dtype;
  int bits;
  bool floating;
  std::array<std::string_view, 4> names;
};

constexpr auto kDTypes = std::to_array<DTypeInfo>({
    {DType::Float32, 32, true, {"float32", "fp32", "f32", "float"}},
    {DType::BFloat16, 16, true, {"bfloat16", "bf16"}},
    {DType::Float16, 16, true, {"float16", "fp16", "f16", "half"}},
    {DType::Float8E5M2, 8, true, {"float8_e5m2", "fp8_e5m2", "e5m2"}},
    {DType::Float8E4M3, 8, true, {"float8_e4m3fn", "fp8_e4m3fn", "e4m3fn", "e4m3"}},
    {DType::Float8E8M0, 8, true, {"float8_e8m0", "float8_e8m0fnu", "fp8_e8m0", "e8m0"}},
    {DType::Float4E2M1, 4, true, {"float4_e2m1", "float4_e2m1fn", "fp4_e2m1", "e2m1"}},
    {DType::Float4E1M2, 4, true, {"float4_e1m2", "fp4_e1m2", "e1m2"}},
    {DType::Float64, 64, true, {"float64", "fp64", "f64", "double"}},
    {DType::Int8, 8, false, {"int8", "i8"}},
    {DType::UInt8, 8, false, {"uint8", "u8"}},
    {DType::Int16, 16, false, {"int16", "i16"}},
    {DType::UInt16, 16, false, {"uint16", "u16"}},
    {DType::Int32, 32, false, {"int32", "i32"}},
    {DType::UInt32, 32, false, {"uint32", "u32"}},
    {DType::Int64, 64, false, {"int64", "i64"}},
    {DType::UInt64, 64, false, {"uint64", "u64"}},
    {DType::Bool, 8, false, {"bool"}},
});

const DTypeInfo& info(DType dtype) {
  for (const DTypeInfo& entry : kDTypes) {
    if (entry.dtype == dtype) return entry;
  }
  throw Error("unknown dtype number " + std::to_string(static_cast<int>(dtype)));
}

}  // namespace

std::span<const DType> all_dtypes() {
  static constexpr auto kAll = [] {
    std::array<DType, kDTypes.size()> all{};
    std::transform(kDTypes.begin(), kDTypes.end(), all.begin(),
                   [](const auto& entry) { return entry.dtype; });
    return all;
  }();
  return kAll;
}

int bit_width(DType dtype) { return info(dtype).bits; }

bool is_floating(DType dtype) { return info(dtype).floating; }

std::string_view to_string(DType dtype) { return info(dtype).names[0]; }

std::optional<DType> find_dtype(std::string_view name) {
  for (const DTypeInfo& entry : kDTypes) {
    for (const std::string_view known : entry.names) {
      if (same_name(known, name)) return entry.dtype;
    }
  }
  return std::nullopt;
}

std::optional<DType> find_dtype(std::int64_t cann_number) {
  for (const DTypeInfo& entry : kDTypes) {
    if (static_cast<std::int64_t>(entry.dtype) == cann_number) return entry.dtype;
  }
  return std::nullopt;
}

}  // namespace npuref
