#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// CANN has more dtypes than npuref computes with, so the checker keeps dtypes and formats as CANN's numbers.
namespace npuref::shape_check {

inline constexpr std::int32_t kFormatNd = 2;

std::string dtype_name(std::int32_t dtype);
std::optional<std::int32_t> find_cann_dtype(std::string_view name);
int dtype_bits(std::int32_t dtype);

// "NCHW"
std::string format_name(std::int32_t format);
std::optional<std::int32_t> find_format(std::string_view name);

// Whether a model can have its tensors in this format, as against the tiled layouts of the device.
bool is_origin_format(std::int32_t format);

// "ascend910b" as the platform query spells it: "Ascend910B".
std::string platform_name(std::string_view soc);

}  // namespace npuref::shape_check
