#include "npuref/bench/workloads.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "npuref/cases/opening.h"
#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/core/parallel.h"
#include "npuref/infer/schedule_context.h"
#include "npuref/infer/token_types.h"
#include "npuref/runtime/run.h"

namespace npuref::bench {
namespace {

class Data {
 public:
  // Bell-shaped values. One period is drawn and then copied, so that gigabytes take little time.
  Tensor operator()(DType dtype, Shape shape, double mean = 0, double spread = 1) {
    constexpr std::int64_t kPeriod = 2 * 32749;
    Tensor tensor = Tensor::allocate(dtype, std::move(shape));
    std::vector<double> values(std::min(kPeriod, tensor.size()));
    for (double& value : values) value = mean + spread * 2 * (unit() + unit() + unit() - 1.5);
    const Tensor period = from_doubles(dtype, {std::ssize(values)}, values);
    const std::span<std::byte> bytes = tensor.mutable_bytes();
    parallel_for(std::ssize(bytes), std::ssize(period.bytes()), [&](std::int64_t begin, std::int64_t end) {
      std::memcpy(&bytes[begin], period.bytes().data(), end - begin);
    });
    return tensor;
  }

 private:
  double unit() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

  std::mt19937_64 engine_;
};

void fill(Call& call, const Compress& w, Data& data) {
  std::vector<std::int64_t> ends(w.sequences);
  for (std::int64_t i = 0; i < w.sequences; ++i) ends[i] = (i + 1) * w.length;
  call.set_input("input", data(w.dtype, {w.sequences * w.length, w.heads, w.width}))
      .set_input("weight", data(w.dtype, {w.block, w.heads}))
      .set_input("actSeqLenOptional", Tensor::of(DType::Int64, ends))
      .set_attribute("compressBlockSize", w.block)
      .set_attribute("compressStride", w.stride);
}

void fill(Call& call, const Combine& w, Data& data) {
  const std::int64_t slots = w.experts + 1;
  const bool packed = bit_width(w.dtype) == 4;
  Tensor tokens = data(w.dtype, {1, w.tokens, slots, packed ? w.hidden + w.hidden % 2 : w.hidden});
  if (packed) tokens = tokens.reinterpreted(DType::UInt8, {1, w.tokens, slots, ceil_div(w.hidden, 2)});
  Tensor context = Tensor::zeros(DType::Int8, {schedule_context::kBytes});
  schedule_context::kMicroBatchNum.write(context, 1);
  schedule_context::kTokenDataBytes.write(context, tokens.bytes().size());
  call.set_input("schedule_context", context)
      .set_input("expert_scales",
                 bit_width(w.dtype) == 16
                     ? data(DType::Float32, {w.tokens, w.experts})
                     : data(DType::Float8E8M0, {w.tokens, slots, 2 * ceil_div(w.hidden, 64)}, 2, 0.6))
      .set_input("layer_id", Tensor::zeros(DType::Int32, {1}))
      .set_input("token_data", tokens)
      .set_attribute("hidden_size", w.hidden)
      .set_attribute("token_dtype",
                     std::find(kTokenTypes.begin(), kTokenTypes.end(), w.dtype) - kTokenTypes.begin());
}

void fill(Call& call, const Quant& w, Data& data) {
  call.set_input("x", data(w.dtype, w.shape))
      .set_attribute("axis", w.axis)
      .set_attribute("blocksize", w.blocksize)
      .set_attribute("dst_type", static_cast<std::int64_t>(w.dst_type))
      .set_attribute("round_mode", w.round_mode)
      .set_attribute("scale_alg", w.scale_alg)
      .set_attribute("dst_type_max", w.dst_type_max);
}

void fill(Call& call, const Update& w, Data& data) {
  for (std::int64_t shard = 0; shard < w.shards; ++shard) {
    call.list("lse").push_back(data(DType::Float32, {w.rows}, 10, 3));
    call.list("go").push_back(data(w.dtype, {w.rows, w.width}));
  }
  call.set_attribute("update_type", 1);
}

std::int64_t mixes(const Mhc& w) { return w.streams * (2 + (w.residual ? w.streams : 0)); }

void fill(Call& call, const Mhc& w, Data& data) {
  call.set_input("x", data(w.dtype, {w.tokens, w.streams, w.width}))
      .set_input("phi", data(DType::Float32, {mixes(w), w.streams * w.width}, 0, 0.01))
      .set_input("alpha", data(DType::Float32, {w.residual ? 3 : 2}))
      .set_input("bias", data(DType::Float32, {mixes(w)}))
      .set_attribute("op_impl_mode", w.hf32 ? 1 : 0);
  if (w.gamma) {
    call.set_input("gamma", data(DType::Float32, {w.streams, w.width}, 1, 0.1)).set_attribute("out_flag", 1);
  }
}

void fill(Call& call, const Planned& w, Data& /*data*/) {
  cases::Random random(0);
  const std::optional<cases::Drawn> drawn = cases::planned_case(call.op(), {}, w.conditions, random);
  if (!drawn) throw Error(fmt::format("{}: no valid case meets {}", w.op, w.conditions));
  call = cases::expand(drawn->recipe);
}

std::string words(const Planned& w) { return w.conditions; }

std::string words(const Compress& w) {
  return fmt::format("{} x {}, window {} by {}", w.sequences,
                     type_string(w.dtype, {w.length, w.heads, w.width}), w.block, w.stride);
}

std::string words(const Combine& w) { return type_string(w.dtype, {w.tokens, w.experts + 1, w.hidden}); }

std::string words(const Quant& w) {
  return fmt::format("{} to {}, axis {}, block {}, {}, scale_alg {}", type_string(w.dtype, w.shape),
                     to_string(w.dst_type), w.axis, w.blocksize, w.round_mode, w.scale_alg);
}

std::string words(const Update& w) {
  return fmt::format("{} x {}", w.shards, type_string(w.dtype, {w.rows, w.width}));
}

std::string words(const Mhc& w) {
  return fmt::format("{}, K {}{}{}", type_string(w.dtype, {w.tokens, w.streams, w.width}), mixes(w),
                     w.gamma ? ", gamma" : "", w.hf32 ? ", HF32" : "");
}

}  // namespace

std::string_view operator_name(const Workload& workload) {
  if (const auto* planned = std::get_if<Planned>(&workload)) return planned->op;
  constexpr std::array kNames = {"NsaCompress", "AttentionWorkerCombine", "DynamicMxQuant", "AttentionUpdate",
                                 "MhcPre"};
  return kNames[workload.index()];
}

Call make_call(const Workload& workload) {
  Call call = npuref::make_call(operator_name(workload));
  Data data;
  std::visit([&](const auto& sizes) { fill(call, sizes, data); }, workload);
  return call;
}

std::string describe(const Workload& workload) {
  return std::visit([](const auto& sizes) { return words(sizes); }, workload);
}

double product_flops(const Call& call) {
  const bool is_backward = call.op().name() == "MhcPreBackward";
  if (!is_backward && call.op().name() != "MhcPre") return 0;
  return (is_backward ? 4.0 : 2.0) *
         static_cast<double>(call.input("x").size() * call.input("phi").shape()[0]);
}

}  // namespace npuref::bench
