#include "npuref/judge/zoo/layers.h"

namespace npuref::zoo::nsa_compress_grad {
namespace {

enum class Fault {
  None,
  Overwrites,
  TwoWindows,
  UnusedRowsKept,
  UnusedRowsTimesZero,
  FirstSequenceOnly,
  ShortSequenceNotSkipped
};

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::Overwrites, Kind::PartialReduction, "a later window overwrites inputGrad"},
    {Fault::TwoWindows, Kind::PartialReduction, "a token feeds at most 2 windows"},
    {Fault::UnusedRowsKept, Kind::ShortSequence, "rows outside every window unwritten"},
    {Fault::UnusedRowsTimesZero, Kind::SpecialValues,
     "rows outside every window cleared by multiplying by 0"},
    {Fault::FirstSequenceOnly, Kind::PartialReduction, "weightGrad from the first sequence alone"},
    {Fault::ShortSequenceNotSkipped, Kind::ShortSequence, "a short sequence's rows not stepped over"},
};

struct Window {
  std::int64_t first;
  bool in_first_sequence;
};

std::vector<Window> windows_of(const Call& call, Fault fault) {
  const std::int64_t block = call.integer("compressBlockSize");
  const std::int64_t stride = std::min<std::int64_t>(call.integer("compressStride"), 1LL << 40);
  std::vector<Window> windows;
  std::int64_t begin = 0;
  std::int64_t skipped = 0;
  for (const std::int64_t entry : call.input("actSeqLenOptional").as<std::int64_t>()) {
    const std::int64_t size = call.integer("actSeqLenType") == 0 ? entry - begin : entry;
    const bool is_first = windows.empty();
    for (std::int64_t start = 0; start + block <= size; start += stride)
      windows.push_back({begin - skipped + start, is_first});
    if (fault == Fault::ShortSequenceNotSkipped && size < block) skipped += size;
    begin += size;
  }
  return windows;
}

Floats input_gradient(const Call& call, const Style& style, Fault fault, const std::vector<Window>& windows) {
  const Tensor& input = call.input("input");
  const std::int64_t heads = input.shape()[1];
  const std::int64_t row = heads * input.shape()[2];
  const Floats gradient = floats_of(call.input("outputGrad"));
  const Floats weight = floats_of(call.input("weight"));
  Floats result = floats_of(input);
  std::vector<std::vector<std::int64_t>> holders(input.shape()[0]);
  for (std::int64_t m = 0; m < std::ssize(windows); ++m) {
    for (std::int64_t k = 0; k < call.input("weight").shape()[0]; ++k) {
      std::vector<std::int64_t>& of_token = holders[windows[m].first + k];
      if (fault == Fault::Overwrites) of_token.clear();
      if (fault != Fault::TwoWindows || of_token.size() < 2) of_token.push_back(m);
    }
  }
  Floats weights;
  Floats values;
  for (std::int64_t at = 0; at < std::ssize(result); ++at) {
    weights.clear();
    values.clear();
    for (const std::int64_t m : holders[at / row]) {
      weights.push_back(weight[(at / row - windows[m].first) * heads + at / input.shape()[2] % heads]);
      values.push_back(gradient[m * row + at % row]);
    }
    const float unused = fault == Fault::UnusedRowsKept        ? result[at]
                         : fault == Fault::UnusedRowsTimesZero ? 0 * result[at]
                                                               : 0;
    result[at] = values.empty() ? unused : dot(style, input.dtype(), weights, values);
  }
  return result;
}

NamedTensors gradients(const Call& call, const Style& style, Fault fault) {
  const Tensor& input = call.input("input");
  const std::int64_t heads = input.shape()[1];
  const std::int64_t width = input.shape()[2];
  const std::vector<Window> windows = windows_of(call, fault);
  const Floats x = floats_of(input);
  const Floats gradient = floats_of(call.input("outputGrad"));
  Floats weight_gradient(call.input("weight").size());
  for (std::int64_t at = 0; at < std::ssize(weight_gradient); ++at) {
    Floats weights;
    Floats values;
    for (std::int64_t m = 0; m < std::ssize(windows); ++m) {
      if (fault == Fault::FirstSequenceOnly && !windows[m].in_first_sequence) break;
      std::copy_n(gradient.begin() + (m * heads + at % heads) * width, width, std::back_inserter(weights));
      std::copy_n(x.begin() + (windows[m].first * heads + at) * width, width, std::back_inserter(values));
    }
    weight_gradient[at] = dot(style, input.dtype(), weights, values);
  }
  return {
      {"inputGrad", store(style, input.dtype(), input.shape(), input_gradient(call, style, fault, windows))},
      {"weightGrad", store(style, input.dtype(), call.input("weight").shape(), weight_gradient)}};
}

}  // namespace

Specimens specimens() {
  return specimens_from(
      gradients, kFaults,
      {Slip::NarrowSum, Slip::NarrowProducts, Slip::Truncated, Slip::ColumnTail, Slip::ShortOffsets});
}

}  // namespace npuref::zoo::nsa_compress_grad
