#include "npuref/cases/causes/variants.h"

namespace npuref::cases::causes::nsa_compress {
namespace {

// A port that reads weight[source(k, h, L, N)] for position k and head h.
std::function<void(Call&)> misreading_weights(std::int64_t (*source)(std::int64_t, std::int64_t, std::int64_t,
                                                                     std::int64_t)) {
  return [source](Call& call) {
    Tensor& weight = call.list("weight").front();
    const std::int64_t length = weight.shape()[0];
    const std::int64_t heads = weight.shape()[1];
    rewrite(weight, [&](const auto& old, std::int64_t i) {
      return old[source(i / heads, i % heads, length, heads)];
    });
  };
}

Terms window(const Call& call, std::int64_t index) {
  const Tensor& input = call.input("input");
  const std::int64_t heads = input.shape()[1];
  const std::int64_t width = heads * input.shape()[2];
  const std::int64_t length = call.integer("compressBlockSize");
  const std::int64_t stride = call.integer("compressStride");
  std::int64_t row = index / width;
  std::int64_t begin = 0;
  for (const std::int64_t entry : call.input("actSeqLenOptional").as<std::int64_t>()) {
    const std::int64_t tokens = call.integer("actSeqLenType") == 0 ? entry - begin : entry;
    const std::int64_t windows = tokens < length ? 0 : (tokens - length) / stride + 1;
    if (row < windows) break;
    row -= windows;
    begin += tokens;
  }
  Terms terms;
  for (std::int64_t k = 0; k < length; ++k) {
    terms.push_back({element(call.input("weight"), k * heads + index % width / input.shape()[2]),
                     element(input, (begin + row * stride + k) * width + index % width)});
  }
  return terms;
}

}  // namespace

Causes all() {
  return {{{"weights are applied in reverse, as in a convolution",
            misreading_weights(
                [](auto k, auto h, auto length, auto heads) { return (length - 1 - k) * heads + h; })},
           {"weight is read as [N, L] instead of [L, N]",
            misreading_weights([](auto k, auto h, auto length, auto) { return h * length + k; })},
           {"every head uses the first head's weights",
            misreading_weights([](auto k, auto, auto, auto heads) { return k * heads; })}},
          window,
          true};
}

}  // namespace npuref::cases::causes::nsa_compress
