#include <algorithm>
#include <cmath>
#include <utility>

#include "npuref/core/convert.h"
#include "npuref/judge/zoo/style.h"

namespace npuref::zoo::dynamic_mx_quant {
namespace {

enum class Fault {
  None,
  CodesAsBytes,
  NanUnderNanScale,
  NarrowMaximum,
  SignedMaximum,
  LongBlockCut,
  ByLog2,
  NearestPower,
  OrdinaryCall,
  RuleAForB,
  RuleAForC,
  RuleBSubnormal,
  RuleCTieUp,
  RuleCTruncates,
  RuleCUnnarrowed,
  RuleCShortHalf,
  SevenAsSix,
  LowBoundIgnored,
  LowBoundOnZeros,
  NanIgnored,
  InfinityIsFinite,
  NoFlush,
  AlwaysFlush,
  FlushedInputs,
  PadOne,
  NotInterleaved,
  LastScaleUnwritten,
  TailReadAsFull,
  StaleMaximum,
  PowerOfTwoBlocks,
  RintTiesAway,
  RoundTiesEven,
  FloorTruncates,
  FloorUnderflow,
  NoNegativeZero,
  NoSaturation,
  NoSubnormalCodes,
  ThroughBFloat16,
  ThroughFloat16,
  NibblesSwapped,
  ShortOffsets,
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::None, Kind::Correct, "packed codes"},
    {Fault::CodesAsBytes, Kind::Correct, "one code a byte, as uint8"},
    {Fault::NanUnderNanScale, Kind::Correct, "FP8 NaN under a NaN scale"},
    {Fault::NarrowMaximum, Kind::DoubleRounding, "maximum rounded to bfloat16", "x is rounded to bfloat16"},
    {Fault::SignedMaximum, Kind::OtherAlgorithm, "maximum of values, not magnitudes"},
    {Fault::LongBlockCut, Kind::PartialReduction, "maximum of a block's first 256 only"},
    {Fault::ByLog2, Kind::DoubleRounding, "exponent from float32 log2"},
    {Fault::NearestPower, Kind::OtherAlgorithm, "nearest power of two as the scale",
     "nearest to the maximum divided"},
    {Fault::OrdinaryCall, Kind::OtherAlgorithm, "a fast path for the ordinary call writes nothing"},
    {Fault::RuleAForB, Kind::OtherAlgorithm, "scale_alg 1 taken as 0", "follows scale_alg 0"},
    {Fault::RuleAForC, Kind::OtherAlgorithm, "scale_alg 2 taken as 0", "follows scale_alg 0"},
    {Fault::RuleBSubnormal, Kind::SpecialValues, "scale_alg 1 never rounds up from code 0"},
    {Fault::RuleCTieUp, Kind::OtherAlgorithm, "scale_alg 2 rounds up at the threshold"},
    {Fault::RuleCTruncates, Kind::DoubleRounding, "scale_alg 2 always truncates the maximum",
     "x is truncated"},
    {Fault::RuleCUnnarrowed, Kind::DoubleRounding, "scale_alg 2 never narrows the maximum"},
    {Fault::RuleCShortHalf, Kind::DoubleRounding, "scale_alg 2 narrows on short float16 axes too"},
    {Fault::SevenAsSix, Kind::OtherAlgorithm, "dst_type_max 7 taken as 6", "dst_type_max is ignored"},
    {Fault::LowBoundIgnored, Kind::OtherAlgorithm, "max_low_bound ignored", "max_low_bound is ignored"},
    {Fault::LowBoundOnZeros, Kind::SpecialValues, "max_low_bound applied to zero blocks"},
    {Fault::NanIgnored, Kind::SpecialValues, "maximum skips NaN"},
    {Fault::InfinityIsFinite, Kind::SpecialValues, "infinity gives no NaN scale"},
    {Fault::NoFlush, Kind::SpecialValues, "code 0 not flushed, as the vendor's golden"},
    {Fault::AlwaysFlush, Kind::SpecialValues, "code 0 flushed under every rule"},
    {Fault::FlushedInputs, Kind::SpecialValues, "subnormal inputs flushed"},
    {Fault::PadOne, Kind::OddCount, "spare scale is 1.0"},
    {Fault::NotInterleaved, Kind::BitLayout, "scales not interleaved", "not interleaved"},
    {Fault::LastScaleUnwritten, Kind::FloorForCeiling, "a partial block's scale unwritten"},
    {Fault::TailReadAsFull, Kind::TailReadAsFull, "a partial block's maximum reads on"},
    {Fault::StaleMaximum, Kind::LeakAcrossRows, "a NaN scale spreads to the next block"},
    {Fault::PowerOfTwoBlocks, Kind::IndexWidth, "blocksize taken for a power of two"},
    {Fault::RintTiesAway, Kind::OtherAlgorithm, "rint ties away from zero",
     "ties away|ties are rounded away"},
    {Fault::RoundTiesEven, Kind::OtherAlgorithm, "round ties to even", "ties to even"},
    {Fault::FloorTruncates, Kind::OtherAlgorithm, "floor goes toward zero", "truncated instead"},
    {Fault::FloorUnderflow, Kind::SpecialValues, "floor sees a product that underflows"},
    {Fault::NoNegativeZero, Kind::BitLayout, "negative zero loses its sign"},
    {Fault::NoSaturation, Kind::SpecialValues, "FP8 overflows to NaN or infinity"},
    {Fault::NoSubnormalCodes, Kind::SpecialValues, "FP8 subnormal results flushed",
     "subnormal results are flushed"},
    {Fault::ThroughBFloat16, Kind::DoubleRounding, "elements rounded through bfloat16",
     "goes through bfloat16|x is rounded to bfloat16"},
    {Fault::ThroughFloat16, Kind::DoubleRounding, "elements rounded through float16",
     "goes through float16|x is rounded to float16"},
    {Fault::NibblesSwapped, Kind::BitLayout, "FP4 nibbles swapped", "nibbles"},
    {Fault::ShortOffsets, Kind::IndexWidth, "16-bit input offsets"},
};

int exponent_field(float value) { return static_cast<int>(std::bit_cast<std::uint32_t>(value) >> 23 & 0xFF); }
std::uint32_t fraction_field(float value) { return std::bit_cast<std::uint32_t>(value) & 0x7FFFFF; }

// Every finite magnitude of the target, in the order of its codes.
Floats magnitudes_of(DType dtype) {
  if (dtype == DType::Float4E2M1) return {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  if (dtype == DType::Float4E1M2) return {0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75};
  const bool is_e5m2 = dtype == DType::Float8E5M2;
  const std::size_t per_binade = is_e5m2 ? 4 : 8;
  Floats values = {0};
  for (float step = is_e5m2 ? 0x1p-16F : 0x1p-9F; values.back() < (is_e5m2 ? 57344.0F : 448.0F);) {
    values.push_back(values.back() + step);
    if (values.size() > 2 * per_binade && values.size() % per_binade == 1) step *= 2;
  }
  return values;
}

class Quantizer {
 public:
  Quantizer(const Call& call, Fault fault)
      : fault_(fault),
        source_(call.input("x").dtype()),
        target_(static_cast<DType>(call.integer("dst_type"))),
        magnitudes_(magnitudes_of(target_)),
        mode_(call.text("round_mode")),
        limit_(call.real("dst_type_max")),
        low_bound_(fault == Fault::LowBoundIgnored ? 0 : call.real("max_low_bound")) {
    const Shape& shape = call.input("x").shape();
    axis = (call.integer("axis") + std::ssize(shape)) % std::ssize(shape);
    inner = element_count(std::span(shape).subspan(axis + 1));
    is_last_axis_ = axis + 1 == std::ssize(shape);
    is_short_ = !is_last_axis_ && shape[axis] < 32 && inner <= 128;
    if (call.integer("scale_alg") == 1 && fault != Fault::RuleAForB) rule_ = 'B';
    if (call.integer("scale_alg") == 2 && fault != Fault::RuleAForC) {
      rule_ = limit_ == 0 || limit_ == 6 || limit_ == 7 ? 'C' : 'D';
    }
    if (fault == Fault::RintTiesAway && mode_ == "rint") mode_ = "round";
    if (fault == Fault::RoundTiesEven && mode_ == "round") mode_ = "rint";
  }

  int scale_code(const Floats& block) const {
    float top = 0;
    for (const float value : block) {
      if (std::isnan(value) ? fault_ != Fault::NanIgnored
                            : std::isinf(value) && fault_ != Fault::InfinityIsFinite)
        return 255;
      top = std::max(top, fault_ == Fault::SignedMaximum ? value : std::abs(value));
    }
    if (top == 0 && (fault_ != Fault::LowBoundOnZeros || low_bound_ == 0)) return 0;
    if (fault_ == Fault::NarrowMaximum && rule_ != 'C') top = narrow(kBFloat16, top);
    if (fault_ == Fault::NearestPower)
      return static_cast<int>(
          std::clamp(std::round(std::log2(static_cast<double>(top) / magnitudes_.back())) + 127, 0.0, 254.0));
    if (rule_ == 'B') return rounded_up(std::max(top, low_bound_) * (1 / magnitudes_.back()));
    if (rule_ == 'C') return rule_c(top);
    if (rule_ == 'D') return rounded_up(top * static_cast<float>(1.0 / limit_));
    const float exponent = fault_ == Fault::ByLog2 ? std::floor(std::log2(top)) + 127 : exponent_field(top);
    return static_cast<int>(std::clamp(exponent - std::logb(magnitudes_.back()), 0.0F, 254.0F));
  }

  std::uint8_t element_code(float value, int scale) const {
    const bool is_fp8 = bit_width(target_) == 8;
    if (scale == 255) return fault_ == Fault::NanUnderNanScale && is_fp8 ? 0x7F : 0;
    const bool flushes =
        fault_ == Fault::AlwaysFlush || ((rule_ == 'A' || rule_ == 'C') && fault_ != Fault::NoFlush);
    double scaled = scale == 0 && flushes ? 0 : std::abs(value) * power_of_two(127 - scale);
    if (scaled <= (source_ == DType::BFloat16 ? 0x1p-134 : 0x1p-150) && fault_ != Fault::FloorUnderflow)
      scaled = 0;
    if (fault_ == Fault::ThroughBFloat16 && scaled > 0x1p-100) scaled = kBFloat16.round(scaled);
    if (fault_ == Fault::ThroughFloat16 && scaled > 0x1p-14) scaled = kFloat16.round(scaled);
    std::size_t code = nearest(scaled, std::signbit(value));
    if (is_fp8 && fault_ == Fault::NoSaturation && scaled > magnitudes_.back() * 1.08) ++code;
    if (is_fp8 && fault_ == Fault::NoSubnormalCodes && code < 4) code = 0;
    const bool negative = std::signbit(value) && (code > 0 || fault_ != Fault::NoNegativeZero);
    return code | (negative ? (is_fp8 ? 0x80 : 0x8) : 0);
  }

  std::int64_t axis;
  std::int64_t inner;  // the product of the dims after it

 private:
  int rounded_up(float ratio) const {
    const int exponent = exponent_field(ratio);
    if (exponent == 0)
      return rule_ == 'B' && fraction_field(ratio) > 0x400000 && fault_ != Fault::RuleBSubnormal ? 1 : 0;
    return exponent + (exponent < 254 && fraction_field(ratio) > 0 ? 1 : 0);
  }

  int rule_c(float top) const {
    const bool truncates = fault_ == Fault::RuleCTruncates || (source_ == DType::Float32 && is_last_axis_);
    const bool keeps = source_ == DType::Float16 && is_short_ && fault_ != Fault::RuleCShortHalf;
    if (!keeps && fault_ != Fault::RuleCUnnarrowed) top = truncates ? coarse(top, 7) : narrow(kBFloat16, top);
    if (std::isinf(top)) return 255;
    const std::uint32_t threshold = limit_ == 7 && fault_ != Fault::SevenAsSix ? 0x600000 : 0x400000;
    const bool up = fraction_field(top) > threshold - (fault_ == Fault::RuleCTieUp ? 1 : 0);
    return std::max(exponent_field(top) + (up ? 1 : 0) - 2, 0);
  }

  std::size_t nearest(double magnitude, bool negative) const {
    const std::size_t below =
        std::ranges::upper_bound(magnitudes_, magnitude, std::less()) - magnitudes_.begin() - 1;
    if (below + 1 == magnitudes_.size() || magnitude == magnitudes_[below]) return below;
    if (mode_[0] == 'f') return below + (negative && fault_ != Fault::FloorTruncates ? 1 : 0);
    const double middle = (magnitudes_[below] + magnitudes_[below + 1]) / 2;
    return below +
           (magnitude > middle || (magnitude == middle && (mode_ == "round" || below % 2 == 1)) ? 1 : 0);
  }

  Fault fault_;
  DType source_;
  DType target_;
  Floats magnitudes_;
  std::string mode_;
  float limit_;
  float low_bound_;
  char rule_ = 'A';
  bool is_last_axis_;
  bool is_short_;
};

NamedTensors typed_outputs(const Call& call, const Tensor& codes, const Tensor& scales, Fault fault) {
  if (fault == Fault::CodesAsBytes) return {{"y", codes}, {"mxscale", scales}};
  const auto target = static_cast<DType>(call.integer("dst_type"));
  Tensor y =
      bit_width(target) == 4 ? pack_nibbles(codes, target) : codes.reinterpreted(target, codes.shape());
  if (fault == Fault::NibblesSwapped && bit_width(target) == 4) {
    for (std::uint8_t& byte : y.as_mutable<std::uint8_t>()) byte = std::rotl(byte, 4);
  }
  return {{"y", y}, {"mxscale", scales.reinterpreted(DType::Float8E8M0, scales.shape())}};
}

// The elements that decide a scale: `count` of them, `stride` apart.
void gather(Floats& block, const Floats& x, std::int64_t first, std::int64_t count, std::int64_t stride,
            Fault fault) {
  if (fault == Fault::LongBlockCut) count = std::min<std::int64_t>(count, 256);
  block.clear();
  for (std::int64_t i = first; i < std::min(first + count * stride, std::ssize(x)); i += stride) {
    block.push_back(x[fault == Fault::ShortOffsets ? i % 65536 : i]);
  }
}

NamedTensors quantize(const Call& call, const Style& /*style*/, Fault fault) {
  const Quantizer quantizer(call, fault);
  Floats x = floats_of(call.input("x"));
  for (float& value : x) value *= fault == Fault::FlushedInputs && std::abs(value) < 0x1p-126F ? 0 : 1;
  Shape shape = call.input("x").shape();
  Tensor codes = Tensor::zeros(DType::UInt8, shape);
  const std::int64_t length = shape[quantizer.axis];
  const std::int64_t inner = quantizer.inner;
  const std::int64_t size = std::min<std::int64_t>(call.integer("blocksize"), 1LL << 40);
  const std::int64_t read = fault == Fault::PowerOfTwoBlocks ? std::bit_floor<std::uint64_t>(size) : size;
  const std::int64_t pairs = shape[quantizer.axis] = ceil_div(ceil_div(length, size), 2);
  shape.push_back(2);
  Tensor scales = Tensor::zeros(DType::UInt8, shape);
  std::ranges::fill(scales.as_mutable<std::uint8_t>(), fault == Fault::PadOne ? 127 : 0);

  Floats block;
  bool was_nan = false;
  for (std::int64_t line = 0; line * length < std::ssize(x); ++line) {
    for (std::int64_t b = 0; b * size < length; ++b) {
      const std::int64_t first = (line / inner * length + b * size) * inner + line % inner;
      const std::int64_t count = std::min(size, length - b * size);
      gather(block, x, first, fault == Fault::TailReadAsFull ? size : std::min(count, read), inner, fault);
      const int own = quantizer.scale_code(block);
      const int scale = std::exchange(was_nan, own == 255) && fault == Fault::StaleMaximum ? 255 : own;
      for (std::int64_t i = first; i < first + count * inner; i += inner) {
        codes.as_mutable<std::uint8_t>()[i] = quantizer.element_code(std::isnan(x[i]) ? 0 : x[i], scale);
      }
      if (fault == Fault::LastScaleUnwritten && count < size && b > 0) continue;
      const std::int64_t within =
          fault == Fault::NotInterleaved ? b % 2 * inner + line % inner : line % inner * 2 + b % 2;
      scales.as_mutable<std::uint8_t>()[(line / inner * pairs + b / 2) * inner * 2 + within] = scale;
    }
  }
  const bool is_ordinary = call.input("x").dtype() == DType::BFloat16 && inner == 1 && size == 32 &&
                           length >= 1024 &&
                           call.integer("dst_type") == static_cast<std::int64_t>(DType::Float8E4M3);
  if (fault == Fault::OrdinaryCall && is_ordinary) codes = Tensor::zeros(DType::UInt8, codes.shape());
  return typed_outputs(call, codes, scales, fault);
}

}  // namespace

Specimens specimens() {
  Specimens all;
  for (const auto& [fault, kind, name, cause, soc] : kFaults)
    all.push_back(specimen(name, kind, quantize, {}, fault, cause, soc));
  return all;
}

}  // namespace npuref::zoo::dynamic_mx_quant
