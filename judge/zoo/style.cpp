#include "npuref/judge/zoo/style.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "npuref/core/convert.h"

namespace npuref::zoo {
namespace {

using Values = std::span<const float>;

constexpr std::size_t kLanes = 64;
constexpr std::size_t kChunk = 16;
constexpr FloatFormat kFloat24{8, 15, 127, 0x7F7FFF, true};

float step(bool fused, float sum, float weight, float value) {
  return fused ? std::fma(weight, value, sum) : sum + weight * value;
}

float strided(bool fused, Values weights, Values values, std::size_t begin, std::size_t end,
              std::size_t stride) {
  float sum = 0;
  for (std::size_t i = begin; i < std::min(end, values.size()); i += stride) {
    sum = step(fused, sum, weights[i], values[i]);
  }
  return sum;
}

float pairwise(Values terms) {
  if (terms.size() <= 2) return std::accumulate(terms.begin(), terms.end(), 0.0F);
  return pairwise(terms.first(terms.size() / 2)) + pairwise(terms.subspan(terms.size() / 2));
}

float of_products(Order order, Values weights, Values values) {
  thread_local Floats products;
  products.resize(values.size());
  std::ranges::transform(weights, values, products.begin(), std::multiplies());
  if (order == Order::Pairwise) return pairwise(products);
  if (std::ranges::any_of(products, [](float p) { return std::isnan(p); })) return NAN;
  std::ranges::sort(products, {},
                    [order](float p) { return order == Order::SortedByValue ? p : -std::abs(p); });
  return std::accumulate(products.begin(), products.end(), 0.0F);
}

float right_dot(const Style& style, Values weights, Values values) {
  const std::size_t count = values.size();
  float sum = 0;
  switch (style.order) {
    case Order::Sequential: return strided(style.fused, weights, values, 0, count, 1);
    case Order::Reversed:
      for (std::size_t i = count; i-- > 0;) sum = step(style.fused, sum, weights[i], values[i]);
      return sum;
    case Order::Lanes: {
      std::array<float, kLanes> lanes{};
      const std::size_t used = count > 2 * kLanes ? kLanes : 4;
      for (std::size_t i = 0; i < used; ++i) lanes[i] = strided(style.fused, weights, values, i, count, used);
      return pairwise(std::span(lanes).first(used));
    }
    case Order::Chunked:
      for (std::size_t i = 0; i < count; i += kChunk)
        sum += strided(style.fused, weights, values, i, i + kChunk, 1);
      return sum;
    case Order::Float64:
      return static_cast<float>(
          std::inner_product(weights.begin(), weights.end(), values.begin(), 0.0, std::plus(),
                             [](double weight, double value) { return weight * value; }));
    default: return of_products(style.order, weights, values);
  }
}

float slipped_dot(Slip slip, const FloatFormat& format, Values weights, Values values) {
  const std::size_t count =
      values.size() - (slip == Slip::OddTermLost && values.size() > 2 ? values.size() % 2 : 0);
  float sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (slip == Slip::SkipsZeroWeights && weights[i] == 0) continue;
    if (slip == Slip::NarrowPartials && i == count / 2) sum = narrow(format, sum);
    const float product = (slip == Slip::NarrowWeights ? narrow(format, weights[i]) : weights[i]) * values[i];
    sum += slip == Slip::NarrowProducts ? narrow(format, product) : product;
    if (slip == Slip::NarrowSum) sum = narrow(format, sum);
    if (slip == Slip::SumOf16Bits) sum = narrow(kFloat24, sum);
  }
  return sum;
}

double converted(Slip slip, const FloatFormat& format, float value) {
  if (!std::isfinite(value)) return value;
  switch (slip) {
    case Slip::Truncated: return format.round(value, Rounding::TowardZero);
    case Slip::DoubleRounded: return kHFloat32.round(value);
    case Slip::FlushedOutput: return std::abs(value) < format.min_normal() ? 0 : value;
    case Slip::Saturated: return std::clamp<double>(value, -format.max(), format.max());
    default: return value;
  }
}

}  // namespace

std::span<const NamedStyle> styles() {
  const auto slipping = [](Slip slip) { return Style{.slip = slip}; };
  static const NamedStyle kStyles[] = {
      {"sequential", Kind::Correct, {}},
      {"sequential, FMA", Kind::Correct, {Order::Sequential, true}, "fused"},
      {"reversed", Kind::Correct, {Order::Reversed}, "reverse order"},
      {"pairwise", Kind::Correct, {Order::Pairwise}, "added pairwise"},
      {"strided lanes, FMA", Kind::Correct, {Order::Lanes, true}},
      {"chunks of 16", Kind::Correct, {Order::Chunked}},
      {"sorted by value", Kind::Correct, {Order::SortedByValue}, "in order of value"},
      {"largest first", Kind::Correct, {Order::LargestFirst}, "largest terms are added first"},
      {"float64 sums", Kind::Correct, {Order::Float64}, "kept in float64"},
      {"16-bit accumulator", Kind::NarrowAccumulator, slipping(Slip::NarrowSum),
       "the sum is kept in b?float16"},
      {"16-bit products", Kind::NarrowAccumulator, slipping(Slip::NarrowProducts), "products are rounded"},
      {"one 16-bit spill, half way", Kind::NarrowAccumulator, slipping(Slip::NarrowPartials)},
      {"16-bit weights", Kind::NarrowAccumulator, slipping(Slip::NarrowWeights),
       "weights are rounded|expert_scales is rounded"},
      {"24-bit accumulator", Kind::NarrowAccumulator, slipping(Slip::SumOf16Bits)},
      {"zero weights skipped", Kind::SpecialValues, slipping(Slip::SkipsZeroWeights), "terms of weight 0"},
      {"last of an odd count of terms lost", Kind::OddCount, slipping(Slip::OddTermLost),
       "last term of the sum"},
      {"result truncated", Kind::OtherAlgorithm, slipping(Slip::Truncated), "result is truncated"},
      {"result rounded through HF32", Kind::DoubleRounding, slipping(Slip::DoubleRounded),
       "goes through float16"},
      {"subnormal results flushed", Kind::SpecialValues, slipping(Slip::FlushedOutput),
       "subnormal results are flushed"},
      {"overflow saturates", Kind::SpecialValues, slipping(Slip::Saturated), "saturates instead"},
      {"partial last tile of 128 columns unwritten", Kind::FloorForCeiling, slipping(Slip::ColumnTail)},
      {"partial last tile of 8 rows unwritten", Kind::FloorForCeiling, slipping(Slip::RowTail)},
      {"buffer cleared by multiplying by 0", Kind::LeakAcrossRows, slipping(Slip::StaleRow)},
      {"16-bit output offsets", Kind::IndexWidth, slipping(Slip::ShortOffsets)},
      {"only the first 48 rows computed", Kind::FloorForCeiling, slipping(Slip::FirstRows)},
      {"a tile lost among many wide, aligned rows", Kind::IndexWidth, slipping(Slip::ManyWideRows)},
  };
  return kStyles;
}

Floats floats_of(const Tensor& tensor) {
  Floats values(tensor.size());
  read_values(tensor, 0, values);
  return values;
}

float dot(const Style& style, DType dtype, Values weights, Values values) {
  if (style.slip == Slip::None) return right_dot(style, weights, values);
  return slipped_dot(style.slip, dtype == DType::BFloat16 ? kBFloat16 : kFloat16, weights, values);
}

Tensor store(const Style& style, DType dtype, const Shape& shape, const Floats& values, Rounding rounding) {
  const std::size_t columns = shape.back();
  const auto is_in_tail = [](std::size_t index, std::size_t size, std::size_t tile) {
    return size > tile && index >= size / tile * tile;
  };
  std::vector<double> stored(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (style.slip == Slip::ColumnTail && is_in_tail(i % columns, columns, 128)) continue;
    if (style.slip == Slip::RowTail && is_in_tail(i / columns, values.size() / columns, 8)) continue;
    if (style.slip == Slip::FirstRows && i / columns >= 48) continue;
    if (style.slip == Slip::ManyWideRows && columns % 64 == 0 && i / columns >= 64 && i >= (1 << 17))
      continue;
    const float stale = style.slip == Slip::StaleRow && i >= columns ? values[i - columns] * 0 : -0.0F;
    stored[style.slip == Slip::ShortOffsets ? i % 65536 : i] =
        converted(style.slip, *float_format(dtype), values[i] + stale);
  }
  Tensor tensor = Tensor::allocate(dtype, shape);
  write_values(tensor, 0, stored, rounding);
  return tensor;
}

float exp_by_exp2(float x) { return std::exp2(x * std::numbers::log2e_v<float>); }
float log_by_log2(float x) { return std::log2(x) * std::numbers::ln2_v<float>; }

float coarse(float value, int bits) {
  // The mask is chosen, and not the result: g++ 12 compiles that choice to `value` once it is inlined.
  const std::uint32_t kept = std::isnan(value) ? ~0U : ~0U << (23 - bits);
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & kept);
}

}  // namespace npuref::zoo
