#include "npuref/io/tensor_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "npuref/core/convert.h"
#include "npuref/io/text.h"

namespace npuref::io {
namespace {

template <class T>
std::vector<T> parse_numbers(DType dtype, std::span<const std::string_view> values) {
  std::vector<T> numbers;
  numbers.reserve(values.size());
  for (const std::string_view text : values) {
    const std::optional<T> number = parse_number<T>(text);
    if (!number || (dtype == DType::Bool && *number > 1)) {
      throw Error(fmt::format("{} is not a value of {}", excerpt(text), to_string(dtype)));
    }
    numbers.push_back(*number);
  }
  return numbers;
}

Tensor parse_flat(DType dtype, std::span<const std::string_view> values) {
  const auto integers = [&]<class T>(T) { return Tensor::of(dtype, parse_numbers<T>(dtype, values)); };
  switch (dtype) {
    case DType::Int8: return integers(std::int8_t{});
    case DType::Int16: return integers(std::int16_t{});
    case DType::Int32: return integers(std::int32_t{});
    case DType::Int64: return integers(std::int64_t{});
    case DType::Bool:
    case DType::UInt8: return integers(std::uint8_t{});
    case DType::UInt16: return integers(std::uint16_t{});
    case DType::UInt32: return integers(std::uint32_t{});
    case DType::UInt64: return integers(std::uint64_t{});
    default: return from_doubles(dtype, {std::ssize(values)}, parse_numbers<double>(dtype, values));
  }
}

}  // namespace

DType parse_dtype(std::string_view name) {
  if (const auto dtype = find_dtype(name)) return *dtype;
  std::vector<std::string_view> names;
  for (const DType dtype : all_dtypes()) names.push_back(to_string(dtype));
  throw Error(fmt::format("{} is not a dtype; the dtypes are {}", excerpt(name), fmt::join(names, ", ")));
}

TypeText split_type(std::string_view text) {
  text = trim(text);
  const std::size_t open = text.find('[');
  if (open == std::string_view::npos || !text.ends_with(']')) {
    throw Error(fmt::format("{} is not a tensor type, such as bfloat16[8,64]", excerpt(text)));
  }
  TypeText type{.dtype = trim(text.substr(0, open))};
  type.veil.rank = type.dtype.ends_with('?');
  if (type.veil.rank) type.dtype.remove_suffix(1);
  std::vector<std::string_view> dims = split(text.substr(open + 1, text.size() - open - 2), ',');
  if (dims.size() > kMaxRank)
    throw Error(fmt::format("its rank is {}; the limit is {}", dims.size(), kMaxRank));
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (!dims[i].starts_with('?')) continue;
    dims[i].remove_prefix(1);
    type.veil.dims |= std::uint32_t{1} << i;
  }
  type.dims = parse_numbers<std::int64_t>(DType::Int64, dims);
  return type;
}

Tensor parse_type(std::string_view text) {
  const TypeText type = split_type(text);
  return Tensor::placeholder(parse_dtype(type.dtype), type.veil.over(type.dims));
}

Tensor parse_values(const Tensor& placeholder, std::span<const std::string_view> values) {
  if (placeholder.size() != std::ssize(values)) {
    throw Error(fmt::format("{} has {} elements, but {} values are given", type_string(placeholder),
                            placeholder.size(), values.size()));
  }
  return parse_flat(placeholder.dtype(), values).reinterpreted(placeholder.dtype(), placeholder.shape());
}

}  // namespace npuref::io
