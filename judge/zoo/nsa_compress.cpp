#include <algorithm>
#include <cmath>

#include "npuref/judge/zoo/style.h"

namespace npuref::zoo::nsa_compress {
namespace {

enum class Fault {
  None,
  TiesToEven,
  LongWindowCut,
  LastWindowLost,
  ShortSequenceCounted,
  ShortSequenceNotSkipped,
  ShortSequenceShifts,
  EmptyEndsBatch,
  PartialWindowKept,
  NextRowTimesZero,
  StartAligned,
  ManySequences,
  WeightsReversed,
  WeightsTransposed,
  ManyHeads,
  OddHeadLost,
  DeepOverlap,
  FlushedInputs,
  Averaged,
  ShortTokenIndex,
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::TiesToEven, Kind::Correct, "ties to even, as the vendor's golden"},
    {Fault::LongWindowCut, Kind::PartialReduction, "at most 96 tokens of a window summed"},
    {Fault::LastWindowLost, Kind::FloorForCeiling, "a later window that ends its sequence unwritten"},
    {Fault::ShortSequenceCounted, Kind::ShortSequence, "a sequence one short of a window gets one"},
    {Fault::ShortSequenceNotSkipped, Kind::ShortSequence, "a short sequence's rows not stepped over"},
    {Fault::ShortSequenceShifts, Kind::ShortSequence, "short sequences get a window, which shifts the rest"},
    {Fault::EmptyEndsBatch, Kind::ShortSequence, "an empty sequence ends the batch"},
    {Fault::PartialWindowKept, Kind::TailReadAsFull, "partial last window kept"},
    {Fault::NextRowTimesZero, Kind::TailReadAsFull,
     "the row after a sequence's last window read with weight 0"},
    {Fault::StartAligned, Kind::ShortSequence, "sequence starts rounded down to 16"},
    {Fault::ManySequences, Kind::IndexWidth, "sequences after the 32nd unwritten"},
    {Fault::WeightsReversed, Kind::WrongConvention, "weights reversed", "in reverse, as"},
    {Fault::WeightsTransposed, Kind::WrongConvention, "weight read as [N, L]", "weight is read as"},
    {Fault::ManyHeads, Kind::IndexWidth, "weights wrap after 64 heads"},
    {Fault::OddHeadLost, Kind::OddCount, "last of an odd count of heads takes its neighbour's weights"},
    {Fault::DeepOverlap, Kind::PartialReduction, "a token feeds at most 4 windows"},
    {Fault::FlushedInputs, Kind::SpecialValues, "subnormal inputs flushed"},
    {Fault::Averaged, Kind::OtherAlgorithm, "divided by the window's length"},
    {Fault::ShortTokenIndex, Kind::IndexWidth, "16-bit input offsets"},
};

struct Window {
  std::int64_t first;
  std::int64_t tokens;  // 0 if it stays unwritten
  bool is_last;         // of its sequence
};

std::vector<Window> windows_of(const Call& call, Fault fault) {
  const std::int64_t length = call.integer("compressBlockSize");
  const std::int64_t stride = std::min<std::int64_t>(call.integer("compressStride"), 1LL << 40);
  std::vector<Window> windows;
  std::int64_t begin = 0;
  std::int64_t skew = 0;
  bool stopped = false;
  for (int sequence = 0; const std::int64_t entry : call.input("actSeqLenOptional").as<std::int64_t>()) {
    const std::int64_t size = call.integer("actSeqLenType") == 0 ? entry - begin : entry;
    stopped |=
        (fault == Fault::EmptyEndsBatch && size == 0) || (fault == Fault::ManySequences && ++sequence > 32);
    std::int64_t reach = size;
    if (fault == Fault::PartialWindowKept && size >= length) reach += stride - 1;
    if (fault == Fault::ShortSequenceCounted && size == length - 1) ++reach;
    if (fault == Fault::ShortSequenceShifts && size > 0) reach = std::max(reach, length);
    if (fault == Fault::StartAligned) skew = begin % 16;
    for (std::int64_t start = 0; start + length <= reach; start += stride) {
      const bool lost = stopped || (fault == Fault::LastWindowLost && start > 0 && start + length == size);
      std::int64_t tokens = lost ? 0 : std::min(length, size - start);
      if (fault == Fault::LongWindowCut) tokens = std::min<std::int64_t>(tokens, 96);
      if (fault == Fault::DeepOverlap && start + 4 * stride + length <= size)
        tokens = std::min(tokens, 4 * stride);
      windows.push_back(
          {begin - skew + start, std::max<std::int64_t>(tokens, 0), start + stride + length > size});
    }
    if (fault == Fault::ShortSequenceNotSkipped && size < length) skew += size;
    begin += size;
  }
  if (fault == Fault::ShortSequenceShifts) windows.resize(windows_of(call, Fault::None).size());
  return windows;
}

Floats weights_of_head(const Floats& weight, std::int64_t head, std::int64_t heads, Fault fault) {
  const std::int64_t length = std::ssize(weight) / heads;
  if (fault == Fault::ManyHeads) head %= 64;
  if (fault == Fault::OddHeadLost && head > 0 && head % 2 == 0 && head == heads - 1) --head;
  Floats weights(length);
  for (std::int64_t k = 0; k < length; ++k) {
    weights[k] = weight[fault == Fault::WeightsTransposed ? head * length + k : k * heads + head];
  }
  if (fault == Fault::WeightsReversed) std::ranges::reverse(weights);
  return weights;
}

NamedTensors compress(const Call& call, const Style& style, Fault fault) {
  const Tensor& input = call.input("input");
  Floats x = floats_of(input);
  if (fault == Fault::FlushedInputs) {
    std::ranges::replace_if(
        x, [&](float v) { return std::abs(v) < float_format(input.dtype())->min_normal(); }, 0);
  }
  const Floats weight = floats_of(call.input("weight"));
  const std::int64_t heads = input.shape()[1];
  const std::int64_t size = input.shape()[2];
  const std::int64_t width = heads * size;
  const std::int64_t offset_mask = fault == Fault::ShortTokenIndex ? 0xFFFF : -1;
  const std::vector<Window> windows = windows_of(call, fault);

  Floats output(windows.size() * width);
  Floats column;
  for (std::int64_t head = 0; head < heads; ++head) {
    const Floats weights = weights_of_head(weight, head, heads, fault);
    for (std::int64_t row = 0; const auto [first, tokens, is_last] : windows) {
      column.resize(tokens);
      for (std::int64_t c = head * size; c < (head + 1) * size; ++c) {
        for (std::int64_t k = 0; k < tokens; ++k) column[k] = x[((first + k) * width + c) & offset_mask];
        float sum = dot(style, input.dtype(), std::span(weights).first(tokens), column);
        const std::int64_t next = (first + tokens) * width + c;
        if (fault == Fault::NextRowTimesZero && is_last && next < std::ssize(x)) sum += 0 * x[next];
        output[row * width + c] = fault == Fault::Averaged ? sum / static_cast<float>(tokens) : sum;
      }
      ++row;
    }
  }
  return {{"output", store(style, input.dtype(), {std::ssize(windows), heads, size}, output,
                           fault == Fault::TiesToEven ? Rounding::NearestEven : Rounding::NearestAway)}};
}

}  // namespace

Specimens specimens() {
  Specimens all;
  for (const auto& [name, kind, style, cause] : styles()) {
    // Weights are 16-bit already, and the chip's windows are multiples of 16.
    if (style.slip == Slip::NarrowWeights || style.slip == Slip::OddTermLost) continue;
    all.push_back(specimen(name, kind, compress, style, Fault::None, cause));
  }
  for (const auto& [fault, kind, name, cause, soc] : kFaults)
    all.push_back(specimen(name, kind, compress, {}, fault, cause, soc));
  return all;
}

}  // namespace npuref::zoo::nsa_compress
