#include <algorithm>
#include <cmath>

#include "npuref/judge/zoo/layers.h"

namespace npuref::zoo::anti_mx_quant {
namespace {

enum class Fault {
  None,
  Saturating,
  NoNegativeZero,
  ShiftedCode,
  NoSpareSlot,
  NibblesSwapped,
  Float16Scale,
  Truncated,
  Flushed,
  TailUnwritten
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::None, Kind::Correct, "plain"},
    {Fault::Saturating, Kind::Correct, "a saturating cast, as on the chip"},
    {Fault::NoNegativeZero, Kind::Correct, "-0 becomes 0"},
    {Fault::ShiftedCode, Kind::SpecialValues, "the scale made by shifting its code into an exponent"},
    {Fault::NoSpareSlot, Kind::OddCount, "no spare scale after an odd count of blocks"},
    {Fault::NibblesSwapped, Kind::BitLayout, "the earlier FP4 element read from the high nibble"},
    {Fault::Float16Scale, Kind::NarrowAccumulator, "the scale kept in float16"},
    {Fault::Truncated, Kind::OtherAlgorithm, "result truncated", "result is truncated"},
    {Fault::Flushed, Kind::SpecialValues, "subnormal results flushed", "subnormal results are flushed"},
    {Fault::TailUnwritten, Kind::FloorForCeiling, "a partial last block unwritten"},
};

float product(float x, std::uint8_t code, const FloatFormat& format, Fault fault) {
  float scale = code == 255 ? NAN : std::ldexp(1.0F, code - 127);
  if (fault == Fault::ShiftedCode) scale = std::bit_cast<float>(std::uint32_t{code} << 23);
  if (fault == Fault::Float16Scale && &format == &kFloat16) scale = narrow(kFloat16, scale);
  const float y = x * scale;
  const auto largest = static_cast<float>(format.max());
  if (fault == Fault::Saturating && &format != &kFloat32)
    return std::isnan(y) ? 0 : std::clamp(y, -largest, largest);
  return fault == Fault::NoNegativeZero ? y + 0 : y;
}

NamedTensors restore(const Call& call, const Style& /*style*/, Fault fault) {
  const Tensor& input = call.input("x");
  const Shape& shape = input.shape();
  const auto dtype = static_cast<DType>(call.integer("dst_type"));
  const std::size_t axis = (call.integer("axis") + shape.size()) % shape.size();
  const std::int64_t length = shape[axis];
  const std::int64_t inner = element_count(std::span(shape).subspan(axis + 1));
  const std::int64_t slots = fault == Fault::NoSpareSlot ? ceil_div(length, 32) : 2 * ceil_div(length, 64);
  const auto codes = call.input("mxscale").as<std::uint8_t>();
  const Floats x = floats_of(input);
  Floats y(x.size());
  for (std::int64_t at = 0; at < std::ssize(x); ++at) {
    const std::int64_t block = at / inner % length / 32;
    if (fault == Fault::TailUnwritten && block == length / 32) continue;
    const bool swaps =
        fault == Fault::NibblesSwapped && bit_width(input.dtype()) == 4 && (at ^ 1) < std::ssize(x);
    const std::int64_t slot =
        (at / inner / length * slots + block / 2 * 2) * inner + at % inner * 2 + block % 2;
    y[at] = product(x[swaps ? at ^ 1 : at], codes[slot], *float_format(dtype), fault);
  }
  const Slip slip = fault == Fault::Truncated ? Slip::Truncated
                    : fault == Fault::Flushed ? Slip::FlushedOutput
                                              : Slip::None;
  return {{"y", store({.slip = slip}, dtype, shape, y)}};
}

}  // namespace

Specimens specimens() { return specimens_from(restore, kFaults); }

}  // namespace npuref::zoo::anti_mx_quant
