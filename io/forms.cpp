#include "npuref/io/forms.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <set>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/core/parallel.h"
#include "npuref/io/raw.h"

namespace npuref::io {
namespace {

// The device moves memory in blocks of 32 bytes; allocators round up further, to a page at most.
constexpr std::int64_t kBlockBytes = 32;
constexpr std::int64_t kMostPadding = 4096 + kBlockBytes;

// Where a shape cuts the flat order of its elements; an empty dim counts as one of 1.
std::set<std::uint64_t> cuts_of(const Shape& shape) {
  std::set<std::uint64_t> cuts = {1};
  for (std::uint64_t product = 1; const std::int64_t dim : shape)
    cuts.insert(product *= std::max<std::int64_t>(dim, 1));
  return cuts;
}

// True of [64,224] and [64,112,2], but not of a transposed shape.
bool is_regrouping(const Shape& saved, const Shape& shape) {
  if (element_count(saved) != element_count(shape)) return false;
  const std::set<std::uint64_t> a = cuts_of(saved);
  const std::set<std::uint64_t> b = cuts_of(shape);
  return saved.size() == 1 ||
         (*a.rbegin() == *b.rbegin() && (std::ranges::includes(a, b) || std::ranges::includes(b, a)));
}

std::optional<Tensor> narrowed(const Tensor& wide, DType dtype, const Shape& shape) {
  constexpr std::int64_t kChunk = 4096;
  if (bit_width(wide.dtype()) <= bit_width(dtype) || is_floating(wide.dtype()) != is_floating(dtype)) {
    return std::nullopt;
  }
  const double span = power_of_two(dtype == DType::Bool ? 1 : bit_width(dtype));
  const double lowest = to_string(dtype).starts_with('i') ? -span / 2 : 0;
  const auto fits = [&](double value) {
    return is_floating(dtype) || (value >= lowest && value < lowest + span);
  };
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  Tensor narrow = Tensor::allocate(dtype, shape);
  std::atomic<bool> exact = true;
  parallel_for(narrow.size(), kChunk, [&](std::int64_t begin, std::int64_t end) {
    if (!exact) return;
    std::vector<double> values(end - begin);
    std::vector<double> kept(end - begin);
    read_values(wide, begin, values);
    if (std::ranges::all_of(values, fits)) {
      write_values(narrow, begin, values);
      read_values(narrow, begin, kept);
    }
    if (!std::ranges::equal(values, kept, same)) exact = false;
  });
  return exact ? std::optional(narrow) : std::nullopt;
}

Tensor leading(const Tensor& saved, DType dtype, const Shape& shape) {
  return parse_raw({saved.bytes().first(byte_size(dtype, shape)), saved.owner()}, dtype, shape);
}

// The first bytes as one 4-bit code each.
std::optional<Tensor> unpacked(const Tensor& saved, DType dtype, const Shape& shape) {
  if (bit_width(dtype) != 4 || saved.size() < element_count(shape)) return std::nullopt;
  const Tensor codes = leading(saved, DType::UInt8, shape);
  return holds_nibbles(codes.bytes()) ? std::optional(pack_nibbles(codes, dtype)) : std::nullopt;
}

// One element of `saved` for each of the result.
std::optional<Reading> by_element(const Tensor& saved, DType dtype, const Shape& shape) {
  const DType given = saved.dtype();
  if (given == dtype) return Reading{saved.reinterpreted(dtype, shape)};
  if (is_floating(dtype) && !is_floating(given) && given != DType::Bool) {
    const std::string form = given == DType::UInt8 ? "" : fmt::format("viewed as {}", to_string(given));
    // A wider integer is likelier to be a value than a code.
    if (bit_width(given) == bit_width(dtype) && bit_width(dtype) <= 16) {
      return Reading{saved.reinterpreted(dtype, shape), form};
    }
    const std::optional<Tensor> packed = bit_width(given) == 8 ? unpacked(saved, dtype, shape) : std::nullopt;
    return packed ? std::optional(Reading{*packed, form}) : std::nullopt;
  }
  const std::optional<Tensor> narrow = narrowed(saved, dtype, shape);
  if (!narrow) return std::nullopt;
  return Reading{*narrow, fmt::format("widened to {}", to_string(given))};
}

// The result's own bytes, flat or row by row.
std::optional<Reading> by_byte(const Tensor& saved, DType dtype, const Shape& shape) {
  if (saved.size() != byte_size(dtype, shape)) return std::nullopt;
  if (saved.shape().size() > 1) {
    Shape elements = saved.shape();
    elements.back() = elements.back() * 8 / bit_width(dtype);
    if (!is_regrouping(elements, shape)) return std::nullopt;
  }
  return Reading{leading(saved, dtype, shape), bit_width(dtype) > 8 ? "as bytes" : ""};
}

bool is_padded(const Tensor& saved, std::int64_t used) {
  if (saved.size() <= used) return false;
  const std::span<const std::byte> padding = saved.bytes().subspan(used);
  return (saved.size() % kBlockBytes == 0 || std::ssize(padding) == kBlockBytes) &&
         (std::ssize(padding) <= kMostPadding ||
          std::ranges::count(padding, padding[0]) == std::ssize(padding));
}

// A raw file that is longer than the tensor.
std::optional<Reading> from_longer(const Tensor& saved, DType dtype, const Shape& shape) {
  const std::int64_t count = element_count(shape);
  if (is_floating(dtype) && count > 0 && saved.size() == byte_size(DType::Float32, shape)) {
    const std::optional<Tensor> narrow = narrowed(leading(saved, DType::Float32, shape), dtype, shape);
    if (narrow) return Reading{*narrow, "widened to float32"};
  }
  const std::string form = fmt::format("padded to {} bytes", saved.size());
  if (const auto packed = is_padded(saved, count) ? unpacked(saved, dtype, shape) : std::nullopt) {
    return Reading{*packed, form};
  }
  if (!is_padded(saved, byte_size(dtype, shape))) return std::nullopt;
  return Reading{leading(saved, dtype, shape), form};
}

}  // namespace

std::optional<Reading> read_as(const Tensor& saved, DType dtype, const Shape& shape, Padding padding) {
  if (!saved.has_data()) return std::nullopt;
  const bool flat = saved.shape().size() == 1;
  const bool bytes = saved.dtype() == DType::UInt8 || (saved.dtype() == DType::Int8 && bit_width(dtype) == 4);
  if (is_regrouping(saved.shape(), shape)) {
    if (std::optional<Reading> reading = by_element(saved, dtype, shape)) {
      if (saved.shape() == shape || (flat && bytes)) return reading;
      reading->form +=
          fmt::format("{}with shape {}", reading->form.empty() ? "" : ", ", to_string(saved.shape()));
      return reading;
    }
  }
  if (!bytes) return std::nullopt;
  if (std::optional<Reading> reading = by_byte(saved, dtype, shape)) return reading;
  return flat && padding == Padding::Allowed ? from_longer(saved, dtype, shape) : std::nullopt;
}

Reading retype(const Tensor& saved, DType dtype, const Shape& shape, Padding padding) {
  const std::int64_t needed = byte_size(dtype, shape);
  if (std::optional<Reading> reading = read_as(saved, dtype, shape, padding)) return *std::move(reading);
  if (saved.dtype() == DType::UInt8 && saved.shape().size() == 1) {
    throw Error(
        fmt::format("it has {} bytes, but {} takes {}", saved.size(), type_string(dtype, shape), needed));
  }
  const bool inexact = saved.shape() == shape && bit_width(saved.dtype()) > bit_width(dtype) &&
                       is_floating(saved.dtype()) == is_floating(dtype);
  throw Error(fmt::format("it holds {}, not {}{}", type_string(saved), type_string(dtype, shape),
                          inexact ? ", and some of its values do not fit that dtype exactly" : ""));
}

}  // namespace npuref::io
