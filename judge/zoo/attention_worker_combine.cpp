#include <algorithm>
#include <cmath>

#include "npuref/judge/zoo/style.h"

namespace npuref::zoo::attention_worker_combine {
namespace {

enum class Fault {
  None,
  DeviceOutputsOnly,
  StepsInFloat64,
  SharedFirst,
  SharedLost,
  ManyExperts,
  UnsignedWeights,
  NegativeZero,
  TiesAway,
  FlushedSubnormals,
  ScaleNanAsInfinity,
  ScaleZeroAsZero,
  E4M3NanAsNumber,
  E4M3AsIeee,
  E5M2InfinityAsNumber,
  Fp8SubnormalsLost,
  NibblesSwapped,
  OddRowPitch,
  UnpaddedScales,
  PartialGroup,
  BatchNotAdvanced,
  BatchNotWrapped,
  WideBatchId,
  FlagsKept,
  AllFlagsCleared,
  BatchNotStored,
  LayerSaturates,
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::DeviceOutputsOnly, Kind::Correct, "without the CPU-only outputs"},
    {Fault::StepsInFloat64, Kind::Correct, "each step in float64, then rounded"},
    {Fault::SharedFirst, Kind::OtherAlgorithm, "shared expert added first", "last term is added first"},
    {Fault::SharedLost, Kind::PartialReduction, "shared expert left out", "last term of the sum"},
    {Fault::ManyExperts, Kind::PartialReduction, "routed experts after the 32nd left out"},
    {Fault::UnsignedWeights, Kind::WrongConvention, "negative weights lose their sign"},
    {Fault::NegativeZero, Kind::SpecialValues, "sum starts from the first product"},
    {Fault::TiesAway, Kind::OtherAlgorithm, "ties away from zero", "ties are rounded away"},
    {Fault::FlushedSubnormals, Kind::SpecialValues, "subnormal products flushed",
     "float32 subnormals are flushed"},
    {Fault::ScaleNanAsInfinity, Kind::BitLayout, "E8M0 255 decoded as infinity", "code 255", Soc::Ascend950},
    {Fault::ScaleZeroAsZero, Kind::BitLayout, "E8M0 0 decoded as zero", "", Soc::Ascend950},
    {Fault::E4M3NanAsNumber, Kind::BitLayout, "e4m3fn NaN decoded as 480", "", Soc::Ascend950},
    {Fault::E4M3AsIeee, Kind::BitLayout, "e4m3fn 256 decoded as infinity", "", Soc::Ascend950},
    {Fault::E5M2InfinityAsNumber, Kind::BitLayout, "e5m2 infinity decoded as 65536", "", Soc::Ascend950},
    {Fault::Fp8SubnormalsLost, Kind::BitLayout, "FP8 subnormals decoded as zero", "", Soc::Ascend950},
    {Fault::NibblesSwapped, Kind::BitLayout, "FP4 nibbles swapped", "nibbles", Soc::Ascend950},
    {Fault::OddRowPitch, Kind::OddCount, "FP4 rows of odd length packed tight", "", Soc::Ascend950},
    {Fault::UnpaddedScales, Kind::OddCount, "scale rows not padded to even", "", Soc::Ascend950},
    {Fault::PartialGroup, Kind::TailReadAsFull, "a partial group takes the scale before", "", Soc::Ascend950},
    {Fault::BatchNotAdvanced, Kind::WrongConvention, "reads the last micro-batch, not the next",
     "does not advance"},
    {Fault::BatchNotWrapped, Kind::WrongConvention, "micro-batch stops at the last", "does not advance"},
    {Fault::WideBatchId, Kind::IndexWidth, "micro_batch_id + 1 in 64 bits"},
    {Fault::FlagsKept, Kind::WrongConvention, "flags not cleared"},
    {Fault::AllFlagsCleared, Kind::LeakAcrossRows, "other micro-batches' flags cleared"},
    {Fault::BatchNotStored, Kind::WrongConvention, "micro_batch_id not stored"},
    {Fault::LayerSaturates, Kind::IndexWidth, "layer_id does not wrap"},
};

// Indices into schedule_context, as 32-bit words.
constexpr std::size_t kBatchCount = 1;
constexpr std::size_t kBatchId = 72;

float small_float(unsigned code, int exponent_bits, int mantissa_bits, int bias) {
  const int exponent = static_cast<int>(code >> mantissa_bits) & ((1 << exponent_bits) - 1);
  const unsigned significand =
      (code & ((1U << mantissa_bits) - 1)) + (exponent > 0 ? 1U << mantissa_bits : 0);
  const float value =
      std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - mantissa_bits);
  return code >> (exponent_bits + mantissa_bits) != 0 ? -value : value;
}

float token_value(unsigned code, std::int64_t type, Fault fault) {
  if (type == 4) return small_float(code & 15, 2, 1, 1);
  const unsigned magnitude = code & 0x7F;
  const float value = type == 2 ? small_float(code, 5, 2, 15) : small_float(code, 4, 3, 7);
  if (fault == Fault::Fp8SubnormalsLost && magnitude < (type == 2 ? 4U : 8U)) return 0;
  if (type == 3 && magnitude == 0x78 && fault == Fault::E4M3AsIeee) return value * INFINITY;
  if (type == 3) return magnitude == 0x7F && fault != Fault::E4M3NanAsNumber ? NAN : value;
  if (magnitude == 0x7C && fault != Fault::E5M2InfinityAsNumber) return value * INFINITY;
  return magnitude > 0x7C ? NAN : value;
}

float scale_value(unsigned code, Fault fault) {
  if (code == 255) return fault == Fault::ScaleNanAsInfinity ? INFINITY : NAN;
  return code == 0 && fault == Fault::ScaleZeroAsZero ? 0 : std::ldexp(1.0F, static_cast<int>(code) - 127);
}

// The weights and values of one micro-batch's terms.
class Tokens {
 public:
  Tokens(const Call& call, std::int64_t batch, Fault fault)
      : data_(call.input("token_data")),
        scales_(call.input("expert_scales")),
        type_(call.integer("token_dtype")),
        hidden_(call.integer("hidden_size")),
        slots_(data_.shape()[2]),
        first_row_(batch * data_.shape()[1]),
        fault_(fault) {
    if (type_ < 2) wide_ = floats_of(data_);
    for (unsigned code = 0; code < 256 && type_ >= 2; ++code) {
      wide_.push_back(token_value(code, type_, fault));
      powers_.push_back(scale_value(code, fault));
    }
  }

  float value(std::int64_t row, std::int64_t slot, std::int64_t h) const {
    const std::int64_t line = (first_row_ + row) * slots_ + slot;
    if (type_ < 2) return wide_[line * hidden_ + h];
    if (type_ < 4) return wide_[data_.as<std::uint8_t>()[line * hidden_ + h]];
    const std::int64_t nibble = line * (fault_ == Fault::OddRowPitch ? hidden_ : 2 * data_.shape()[3]) + h;
    const bool high = (nibble % 2 == 1) != (fault_ == Fault::NibblesSwapped);
    return wide_[data_.as<std::uint8_t>()[nibble / 2] >> (high ? 4 : 0)];
  }

  float weight(std::int64_t row, std::int64_t slot, std::int64_t h) const {
    const bool is_shared = slot == slots_ - 1;
    if (is_shared ? fault_ == Fault::SharedLost : fault_ == Fault::ManyExperts && slot >= 32) return 0;
    if (type_ < 2) {
      const float weight = is_shared ? 1 : scales_.as<float>()[row * (slots_ - 1) + slot];
      return fault_ == Fault::UnsignedWeights ? std::abs(weight) : weight;
    }
    const std::int64_t pitch = fault_ == Fault::UnpaddedScales ? (hidden_ + 31) / 32 : scales_.shape()[2];
    const std::int64_t group =
        h / 32 - (fault_ == Fault::PartialGroup && h >= 32 && h / 32 == hidden_ / 32 ? 1 : 0);
    return powers_[scales_.as<std::uint8_t>()[(row * slots_ + slot) * pitch + group]];
  }

 private:
  const Tensor& data_;
  const Tensor& scales_;
  std::int64_t type_;
  std::int64_t hidden_;
  std::int64_t slots_;
  std::int64_t first_row_;
  Fault fault_;
  Floats wide_;  // 16-bit tokens, or else the value of each code
  Floats powers_;
};

float sum_terms(const Style& style, Fault fault, DType dtype, const Floats& weights, const Floats& values) {
  if (fault == Fault::None) return dot(style, dtype, weights, values);
  float sum = fault == Fault::NegativeZero ? -0.0F : 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t k = fault == Fault::SharedFirst ? (i + values.size() - 1) % values.size() : i;
    const auto product = static_cast<float>(static_cast<double>(weights[k]) * values[k]);
    if (fault == Fault::FlushedSubnormals && std::abs(product) < 0x1p-126F) continue;
    sum = fault == Fault::StepsInFloat64 ? static_cast<float>(static_cast<double>(sum) + product)
                                         : sum + product;
  }
  return sum;
}

Tensor combine_batch(const Call& call, std::int64_t batch, const Style& style, Fault fault) {
  const Tokens tokens(call, batch, fault);
  const Shape shape = {call.input("token_data").shape()[1], call.integer("hidden_size")};
  const DType dtype = call.integer("token_dtype") == 0 ? DType::Float16 : DType::BFloat16;
  Floats weights(call.input("token_data").shape()[2]);
  Floats values = weights;
  Floats y;
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    for (std::int64_t h = 0; h < shape[1]; ++h) {
      for (std::int64_t slot = 0; slot < std::ssize(values); ++slot) {
        if (h % 32 == 0) weights[slot] = tokens.weight(row, slot, h);
        values[slot] = tokens.value(row, slot, h);
      }
      y.push_back(sum_terms(style, fault, dtype, weights, values));
    }
  }
  return store(style, dtype, shape, y,
               fault == Fault::TiesAway ? Rounding::NearestAway : Rounding::NearestEven);
}

std::uint32_t next_batch(std::uint32_t id, std::uint32_t count, Fault fault) {
  if (fault == Fault::BatchNotWrapped) return std::min(id + 1, count - 1);
  return fault == Fault::WideBatchId ? (id + 1ULL) % count : (id + 1) % count;
}

NamedTensors combine(const Call& call, const Style& style, Fault fault) {
  Tensor context = call.input("schedule_context").clone();
  const std::span<std::uint32_t> words = context.as_mutable<std::uint32_t>();
  const bool scheduled = call.integer("need_schedule") == 1;
  const std::uint32_t id = words[kBatchId];
  const std::uint32_t batch = scheduled ? next_batch(id, words[kBatchCount], fault) : id;
  if (fault != Fault::BatchNotStored) words[kBatchId] = batch;

  std::uint32_t layer = call.input("layer_id").as<std::uint32_t>()[0];
  if (fault != Fault::LayerSaturates || layer != 0x7FFFFFFF) ++layer;
  NamedTensors outputs = {
      {"y",
       combine_batch(call, fault == Fault::BatchNotAdvanced ? id % words[kBatchCount] : batch, style, fault)},
      {"next_layer_id", Tensor::of<std::uint32_t>(DType::Int32, {layer})}};
  if (fault == Fault::DeviceOutputsOnly) return outputs;

  outputs.push_back({"schedule_context_out", context});
  if (!call.has_input("token_info")) return outputs;
  outputs.push_back({"token_info_out", call.input("token_info").clone()});
  const std::span<std::int32_t> flags = outputs.back().tensor.as_mutable<std::int32_t>();
  const std::size_t each = flags.size() / words[kBatchCount];
  if (scheduled && fault != Fault::FlagsKept) {
    std::ranges::fill(fault == Fault::AllFlagsCleared ? flags : flags.subspan(batch * each, each), 0);
  }
  return outputs;
}

}  // namespace

Specimens specimens() {
  Specimens all;
  for (const auto& [name, kind, style, cause] : styles()) {
    // The result is exact, so here another order is a fault.
    const bool reordered = style.fused || style.order != Order::Sequential;
    all.push_back(
        specimen(name, reordered ? Kind::OtherAlgorithm : kind, combine, style, Fault::None, cause));
  }
  for (const auto& [fault, kind, name, cause, soc] : kFaults)
    all.push_back(specimen(name, kind, combine, {}, fault, cause, soc));
  return all;
}

}  // namespace npuref::zoo::attention_worker_combine
