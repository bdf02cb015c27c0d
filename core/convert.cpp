#include "npuref/core/convert.h"

#include <fmt/format.h>

#include <array>
#include <atomic>

#include "npuref/core/error.h"
#include "npuref/core/parallel.h"
#include "npuref/core/vectorise.h"

namespace npuref {
namespace {

// Calls visit with a zero of the C++ type that stores `dtype`, for those that C++ has.
template <class Visit>
void with_native_type(DType dtype, Visit visit) {
  if (dtype == DType::Float32) visit(float{});
  if (dtype == DType::Float64) visit(double{});
  if (dtype == DType::Int8) visit(std::int8_t{});
  if (dtype == DType::UInt8 || dtype == DType::Bool) visit(std::uint8_t{});
  if (dtype == DType::Int16) visit(std::int16_t{});
  if (dtype == DType::UInt16) visit(std::uint16_t{});
  if (dtype == DType::Int32) visit(std::int32_t{});
  if (dtype == DType::UInt32) visit(std::uint32_t{});
  if (dtype == DType::Int64) visit(std::int64_t{});
  if (dtype == DType::UInt64) visit(std::uint64_t{});
}

float widen_bfloat16(std::uint32_t code) { return std::bit_cast<float>(code << 16); }

// Free of branches, so that loops over it vectorise.
float widen_float16(std::uint32_t code) {
  const std::uint32_t magnitude = code & 0x7FFF;
  const std::uint32_t special = magnitude >= 0x7C00 ? 0x7F800000 : 0;
  const std::uint32_t normal = ((magnitude << 13) + (112U << 23)) | special;
  const auto subnormal =
      std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  const std::uint32_t is_subnormal = magnitude < 0x400 ? ~0U : 0;
  return std::bit_cast<float>((code & 0x8000) << 16 | (subnormal & is_subnormal) | (normal & ~is_subnormal));
}

template <const FloatFormat& kFormat>
constexpr auto kValueOfCode = [] {
  std::array<float, 2 * kFormat.sign_bit()> table{};
  for (std::uint32_t code = 0; code < table.size(); ++code)
    table[code] = static_cast<float>(kFormat.decode(code));
  return table;
}();

std::uint8_t nibble(const std::uint8_t* bytes, std::int64_t index) {
  return bytes[index >> 1] >> (index & 1) * 4 & 0xF;
}

// Calls each(value_at), where value_at(i) gives the element at a flat index.
template <class Each>
void with_elements(const Tensor& tensor, Each each) {
  const std::uint8_t* bytes = tensor.as<std::uint8_t>().data();
  const std::uint16_t* halves = tensor.as<std::uint16_t>().data();
  switch (tensor.dtype()) {
    case DType::BFloat16: return each([=](auto i) { return widen_bfloat16(halves[i]); });
    case DType::Float16: return each([=](auto i) { return widen_float16(halves[i]); });
    case DType::Float8E5M2: return each([=](auto i) { return kValueOfCode<kE5M2>[bytes[i]]; });
    case DType::Float8E4M3: return each([=](auto i) { return kValueOfCode<kE4M3>[bytes[i]]; });
    case DType::Float8E8M0: return each([=](auto i) { return decode_e8m0(bytes[i]); });
    case DType::Float4E2M1: return each([=](auto i) { return kValueOfCode<kE2M1>[nibble(bytes, i)]; });
    case DType::Float4E1M2: return each([=](auto i) { return kValueOfCode<kE1M2>[nibble(bytes, i)]; });
    default:
      with_native_type(tensor.dtype(), [&]<class Native>(Native) {
        each([data = tensor.as<Native>().data()](auto i) { return data[i]; });
      });
  }
}

template <class T>
void read(const Tensor& tensor, std::int64_t offset, std::span<T> values) {
  with_elements(tensor, [&](auto value_at) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(value_at(offset + i));
  });
}

void set_shared_nibble(std::uint8_t* bytes, std::int64_t index, std::uint32_t code) {
  const int shift = static_cast<int>(index & 1) * 4;
  const std::atomic_ref<std::uint8_t> byte(bytes[index >> 1]);
  byte.fetch_and(static_cast<std::uint8_t>(0xF0 >> shift), std::memory_order_relaxed);
  byte.fetch_or(static_cast<std::uint8_t>(code << shift), std::memory_order_relaxed);
}

template <const FloatFormat& kFormat>
void write_narrow(Tensor& tensor, std::int64_t offset, std::span<const double> values, Rounding rounding) {
  const auto code = [=](std::size_t i) { return kFormat.encode(values[i], rounding); };
  if constexpr (kFormat.sign_bit() == 8) {
    std::uint8_t* bytes = tensor.as_mutable<std::uint8_t>().data();
    std::size_t i = 0;
    if (offset % 2 == 1 && !values.empty()) set_shared_nibble(bytes, offset, code(i++));
    for (; i + 1 < values.size(); i += 2) bytes[(offset + i) / 2] = code(i) | code(i + 1) << 4;
    if (i < values.size()) set_shared_nibble(bytes, offset + i, code(i));
  } else {
    using Code = std::conditional_t<kFormat.sign_bit() == 0x80, std::uint8_t, std::uint16_t>;
    Code* codes = tensor.as_mutable<Code>().data() + offset;
    // The usual mode has a loop of its own, with the others folded away.
    if (rounding == Rounding::NearestEven) {
      for (std::size_t i = 0; i < values.size(); ++i) codes[i] = kFormat.encode(values[i]);
    } else {
      for (std::size_t i = 0; i < values.size(); ++i) codes[i] = code(i);
    }
  }
}

// An integer that cannot hold the value takes its nearest, and 0 for NaN; a plain cast would be undefined.
template <class Native>
Native saturating_cast(double value) {
  if constexpr (std::is_integral_v<Native>) {
    using Limits = std::numeric_limits<Native>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
  }
  return static_cast<Native>(value);
}

}  // namespace

NPUREF_FOR_EACH_CPU void read_values(const Tensor& tensor, std::int64_t offset, std::span<double> values) {
  read(tensor, offset, values);
}

NPUREF_FOR_EACH_CPU void read_values(const Tensor& tensor, std::int64_t offset, std::span<float> values) {
  read(tensor, offset, values);
}

std::vector<double> to_doubles(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  read_values(tensor, 0, values);
  return values;
}

NPUREF_FOR_EACH_CPU void write_values(Tensor& tensor, std::int64_t offset, std::span<const double> values,
                                      Rounding rounding) {
  switch (tensor.dtype()) {
    case DType::BFloat16: return write_narrow<kBFloat16>(tensor, offset, values, rounding);
    case DType::Float16: return write_narrow<kFloat16>(tensor, offset, values, rounding);
    case DType::Float8E5M2: return write_narrow<kE5M2>(tensor, offset, values, rounding);
    case DType::Float8E4M3: return write_narrow<kE4M3>(tensor, offset, values, rounding);
    case DType::Float4E2M1: return write_narrow<kE2M1>(tensor, offset, values, rounding);
    case DType::Float4E1M2: return write_narrow<kE1M2>(tensor, offset, values, rounding);
    case DType::Float8E8M0:
      std::transform(values.begin(), values.end(), tensor.as_mutable<std::uint8_t>().data() + offset,
                     encode_e8m0);
      return;
    default:
      const bool cast_rounds_right = tensor.dtype() != DType::Float32 || rounding == Rounding::NearestEven;
      with_native_type(tensor.dtype(), [&]<class Native>(Native) {
        std::transform(
            values.begin(), values.end(), tensor.as_mutable<Native>().data() + offset, [=](double value) {
              return saturating_cast<Native>(cast_rounds_right ? value : kFloat32.round(value, rounding));
            });
      });
  }
}

Tensor from_doubles(DType dtype, Shape shape, const std::vector<double>& values) {
  Tensor tensor = Tensor::zeros(dtype, std::move(shape));
  if (tensor.size() != std::ssize(values)) {
    throw Error(fmt::format("{} has {} elements, but {} values were given", type_string(tensor),
                            tensor.size(), values.size()));
  }
  write_values(tensor, 0, values);
  return tensor;
}

void unpack_nibbles(const Tensor& packed, std::span<std::uint8_t> codes) {
  constexpr std::int64_t kPairsPerTask = 1 << 17;
  const auto bytes = packed.as<std::uint8_t>();
  parallel_for(std::ssize(codes) / 2, kPairsPerTask, [&](std::int64_t begin, std::int64_t end) {
    const std::uint8_t* __restrict from = bytes.data();
    std::uint8_t* __restrict to = codes.data();
    for (std::int64_t i = begin; i < end; ++i) {
      to[2 * i] = from[i] & 0xF;
      to[2 * i + 1] = from[i] >> 4;
    }
  });
  if (codes.size() % 2 == 1) codes.back() = bytes.back() & 0xF;
}

Tensor unpack_nibbles(const Tensor& packed) {
  Tensor unpacked = Tensor::allocate(DType::UInt8, packed.shape());
  unpack_nibbles(packed, unpacked.as_mutable<std::uint8_t>());
  return unpacked;
}

Tensor pack_nibbles(const Tensor& codes, DType dtype) {
  const auto source = codes.as<std::uint8_t>();
  const auto too_wide =
      std::find_if(source.begin(), source.end(), [](std::uint8_t code) { return code > 15; });
  if (too_wide != source.end()) {
    throw Error(fmt::format("element {} is {}; a {} code must be below 16", too_wide - source.begin(),
                            *too_wide, to_string(dtype)));
  }
  Tensor packed = Tensor::allocate(dtype, codes.shape());
  const auto bytes = packed.as_mutable<std::uint8_t>();
  for (std::size_t i = 0; i < source.size() / 2; ++i) bytes[i] = source[2 * i] | source[2 * i + 1] << 4;
  if (source.size() % 2 == 1) bytes.back() = source.back();
  return packed;
}

}  // namespace npuref
