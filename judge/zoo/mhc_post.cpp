#include "npuref/judge/zoo/layers.h"

namespace npuref::zoo::mhc_post {
namespace {

enum class Fault { None, NotTransposed, FirstPostForAll, FourStreams, MixRounded, IdentityMultiplied };

constexpr NamedFault<Fault> kFaults[] = {
    {Fault::NotTransposed, Kind::WrongConvention, "h_res not transposed"},
    {Fault::FirstPostForAll, Kind::WrongConvention, "h_post[0] for every stream"},
    {Fault::FourStreams, Kind::PartialReduction, "at most 4 streams summed"},
    {Fault::MixRounded, Kind::DoubleRounding, "the mixed streams rounded before h_out is added"},
    {Fault::IdentityMultiplied, Kind::SpecialValues, "a missing h_res multiplied as an identity matrix"},
};

NamedTensors post(const Call& call, const Style& style, Fault fault) {
  const Tensor& input = call.input("x");
  const std::int64_t n = input.shape().end()[-2];
  const std::int64_t width = input.shape().back();
  const bool mixes = call.has_input("h_res");
  const Floats x = floats_of(input);
  const Floats h_res = mixes ? floats_of(call.input("h_res")) : Floats();
  const Floats h_out = floats_of(call.input("h_out"));
  const Floats h_post = floats_of(call.input("h_post"));
  Floats y(x.size());
  Floats weights;
  Floats values;
  for (std::int64_t at = 0; at < std::ssize(y); ++at) {
    const std::int64_t token = at / width / n;
    const std::int64_t j = at / width % n;
    weights.clear();
    values.clear();
    for (std::int64_t i = 0; i < (fault == Fault::FourStreams ? std::min<std::int64_t>(n, 4) : n); ++i) {
      if (!mixes && i != j && fault != Fault::IdentityMultiplied) continue;
      const std::int64_t entry = fault == Fault::NotTransposed ? j * n + i : i * n + j;
      weights.push_back(mixes ? h_res[token * n * n + entry] : static_cast<float>(i == j));
      values.push_back(x[at + (i - j) * width]);
    }
    if (fault == Fault::MixRounded) {
      values = {narrow(*float_format(input.dtype()), dot(style, input.dtype(), weights, values))};
      weights = {1};
    }
    weights.push_back(h_post[token * n + (fault == Fault::FirstPostForAll ? 0 : j)]);
    values.push_back(h_out[token * width + at % width]);
    y[at] = dot(style, input.dtype(), weights, values);
  }
  return {{"y", store(style, input.dtype(), input.shape(), y)}};
}

}  // namespace

Specimens specimens() {
  return specimens_from(post, kFaults,
                        {Slip::NarrowSum, Slip::NarrowProducts, Slip::NarrowWeights, Slip::SkipsZeroWeights,
                         Slip::OddTermLost, Slip::Truncated, Slip::DoubleRounded, Slip::Saturated,
                         Slip::ColumnTail, Slip::RowTail, Slip::StaleRow, Slip::ShortOffsets});
}

}  // namespace npuref::zoo::mhc_post
