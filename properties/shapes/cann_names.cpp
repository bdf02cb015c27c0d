#include "npuref/properties/shapes/cann_names.h"

#include <algorithm>
#include <cctype>

#include "npuref/cann/standin/npuref_enums.h"
#include "npuref/core/signature.h"

namespace npuref::shape_check {
namespace {

struct CannDType {
  std::string_view name;
  std::int32_t number;
  int bits;
};

#define NPUREF_DTYPE(name, number, bits) {std::string_view(#name).substr(3), number, bits},
constexpr CannDType kDTypes[] = {NPUREF_CANN_DTYPES(NPUREF_DTYPE)};
#define NPUREF_FORMAT(name) std::string_view(#name).substr(7),
constexpr std::string_view kFormats[] = {NPUREF_CANN_FORMATS(NPUREF_FORMAT)};

const CannDType* find_numbered(std::int32_t dtype) {
  const auto* found = std::ranges::find(kDTypes, dtype, &CannDType::number);
  return found == std::end(kDTypes) ? nullptr : found;
}

}  // namespace

std::string dtype_name(std::int32_t dtype) {
  if (const std::optional<DType> ours = find_dtype(std::int64_t{dtype})) return std::string(to_string(*ours));
  const CannDType* known = find_numbered(dtype);
  if (known == nullptr) return "dtype_" + std::to_string(dtype);
  std::string name(known->name);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return name;
}

std::optional<std::int32_t> find_cann_dtype(std::string_view name) {
  if (const std::optional<DType> ours = find_dtype(name)) return static_cast<std::int32_t>(*ours);
  for (const CannDType& dtype : kDTypes) {
    if (same_name(dtype.name, name)) return dtype.number;
  }
  return std::nullopt;
}

int dtype_bits(std::int32_t dtype) {
  const CannDType* known = find_numbered(dtype);
  return known == nullptr ? 0 : known->bits;
}

std::string format_name(std::int32_t format) {
  return format >= 0 && format < std::ssize(kFormats) ? std::string(kFormats[format])
                                                      : std::to_string(format);
}

std::optional<std::int32_t> find_format(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kFormats, [&](std::string_view format) { return same_name(format, name); });
  if (found == std::end(kFormats)) return std::nullopt;
  return static_cast<std::int32_t>(found - std::begin(kFormats));
}

bool is_origin_format(std::int32_t format) {
  constexpr std::string_view kOrigins[] = {"ND",    "NCHW",  "NHWC",  "HWCN",  "CHWN",
                                           "NCDHW", "NDHWC", "DHWCN", "DHWNC", "NCL"};
  return std::ranges::count(kOrigins, format_name(format)) > 0;
}

std::string platform_name(std::string_view soc) {
  std::string name(soc);
  const std::size_t model = name.find_first_of("0123456789");
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i == 0 || i > model) name[i] = static_cast<char>(std::toupper(static_cast<unsigned char>(name[i])));
  }
  return name;
}

}  // namespace npuref::shape_check
