#include <algorithm>
#include <cmath>

#include "npuref/judge/zoo/layers.h"

namespace npuref::zoo::rms_norm_dynamic_mx_quant {
namespace {

enum class Fault {
  None,
  GammaFirst,
  NotRounded,
  RoundedBeforeGamma,
  EpsilonOutside,
  PaddedMean,
  BetaIgnored,
  CoarseRoot,
  AlwaysRuleA,
  AlwaysRint,
  TiesAway,
  SpareSlotSet
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::GammaFirst, Kind::Correct, "times gamma first, then divided by the root"},
    {Fault::NotRounded, Kind::OtherAlgorithm, "quantised from float32, not from x's dtype"},
    {Fault::RoundedBeforeGamma, Kind::DoubleRounding, "rounded before gamma too"},
    {Fault::EpsilonOutside, Kind::WrongConvention, "epsilon added to the root"},
    {Fault::PaddedMean, Kind::TailReadAsFull, "the mean taken over whole blocks"},
    {Fault::BetaIgnored, Kind::WrongConvention, "beta not added", "beta is ignored"},
    {Fault::CoarseRoot, Kind::NarrowAccumulator, "rstd good to 11 bits"},
    {Fault::AlwaysRuleA, Kind::OtherAlgorithm, "scale_alg ignored", "scale_alg is fixed"},
    {Fault::AlwaysRint, Kind::OtherAlgorithm, "round_mode ignored", "round_mode is fixed"},
    {Fault::TiesAway, Kind::OtherAlgorithm, "ties away from zero under rint", "ties are rounded away"},
    {Fault::SpareSlotSet, Kind::OddCount, "the spare scale holds 1"},
};

// Gives rstd.
float normalise(std::span<float> row, const Floats& gamma, const Floats& beta, const Call& call,
                const Style& style, Fault fault) {
  const DType dtype = call.input("x").dtype();
  const FloatFormat& format = *float_format(dtype);
  const float epsilon = call.real("epsilon");
  const float mean =
      dot(style, dtype, row, row) /
      static_cast<float>(fault == Fault::PaddedMean ? (row.size() + 31) / 32 * 32 : row.size());
  const float root = fault == Fault::EpsilonOutside ? std::sqrt(mean) + epsilon : std::sqrt(mean + epsilon);
  const float rstd = fault == Fault::CoarseRoot ? coarse(1 / root, 11) : 1 / root;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const float unit = fault == Fault::RoundedBeforeGamma ? narrow(format, row[i] * rstd) : row[i] * rstd;
    row[i] = (fault == Fault::GammaFirst ? row[i] * gamma[i] / root : unit * gamma[i]) + beta[i];
    if (fault != Fault::NotRounded) row[i] = narrow(format, row[i]);
  }
  return rstd;
}

// Scales the block, and gives its code.
std::uint8_t scale(std::span<float> block, const FloatFormat& target, bool rounds_up) {
  if (!std::ranges::all_of(block, [](float z) { return std::isfinite(z); })) return 255;
  const float amax = std::abs(std::ranges::max(block, {}, [](float z) { return std::abs(z); }));
  const auto largest = static_cast<float>(target.max());
  const auto bits = std::bit_cast<std::uint32_t>(rounds_up ? amax * (1 / largest) : amax);
  const int code = rounds_up ? static_cast<int>(bits <= 0x400000 ? 0 : (bits + 0x7FFFFF) >> 23)
                             : std::max(static_cast<int>(bits >> 23) - std::ilogb(largest), 0);
  for (float& z : block)
    z = code == 0 && !rounds_up ? 0 : std::clamp(std::ldexp(z, 127 - code), -largest, largest);
  return code;
}

NamedTensors fused(const Call& call, const Style& style, Fault fault) {
  Shape shape = call.input("x").shape();
  const auto dtype = static_cast<DType>(call.integer("dst_type"));
  const std::int64_t length = shape.back();
  const std::int64_t slots = 2 * ceil_div(length, 64);
  const Floats gamma = floats_of(call.input("gamma"));
  const Floats beta =
      call.has_input("beta") && fault != Fault::BetaIgnored ? floats_of(call.input("beta")) : Floats(length);
  Floats z = floats_of(call.input("x"));
  Floats rstd(element_count(std::span(shape).first(shape.size() - 1)));
  std::vector<std::uint8_t> codes(rstd.size() * slots, fault == Fault::SpareSlotSet ? 127 : 0);
  for (std::size_t r = 0; r < rstd.size(); ++r) {
    const std::span<float> row = std::span(z).subspan(r * length, length);
    rstd[r] = normalise(row, gamma, beta, call, style, fault);
    for (std::int64_t first = 0; first < length; first += 32) {
      codes[r * slots + first / 32] =
          scale(row.subspan(first, std::min<std::int64_t>(32, length - first)), *float_format(dtype),
                call.integer("scale_alg") == 1 && fault != Fault::AlwaysRuleA);
    }
  }
  const std::string mode = fault == Fault::AlwaysRint ? "rint" : call.text("round_mode");
  const Rounding rounding = mode == "floor"                               ? Rounding::Floor
                            : mode == "round" || fault == Fault::TiesAway ? Rounding::NearestAway
                                                                          : Rounding::NearestEven;
  NamedTensors outputs = {{"y", store(style, dtype, shape, z, rounding)}};
  shape.back() = 1;
  if (call.flag("output_rstd")) outputs.push_back({"rstd", store({}, DType::Float32, shape, rstd)});
  shape.back() = slots / 2;
  shape.push_back(2);
  outputs.push_back({"mxscale", Tensor::of(DType::UInt8, codes).reinterpreted(DType::Float8E8M0, shape)});
  return outputs;
}

}  // namespace

Specimens specimens() {
  return specimens_from(
      fused, kFaults,
      {Slip::NarrowSum, Slip::NarrowProducts, Slip::Truncated, Slip::ColumnTail, Slip::RowTail});
}

}  // namespace npuref::zoo::rms_norm_dynamic_mx_quant
