#include "npuref/bench/catalogue.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <random>

namespace npuref::bench {
namespace {

using enum DType;

constexpr std::int64_t kLargeBytes = 300'000'000;

// How many of something make a large input.
std::int64_t enough(DType dtype, const Shape& each) { return ceil_div(kLargeBytes, byte_size(dtype, each)); }

class Draw {
 public:
  explicit Draw(std::uint64_t seed) : engine_(seed) {}

  // Each doubling is as likely as the next.
  std::int64_t size(double low, double high) {
    return std::llround(low * std::pow(high / low, static_cast<double>(engine_() >> 11) * 0x1p-53));
  }
  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[engine_() % values.size()];
  }
  bool flag() { return one_of({false, true}); }

 private:
  std::mt19937_64 engine_;
};

Compress random_compress(Draw& draw) {
  Compress w{.heads = draw.size(1, 32),
             .width = 16 * draw.size(1, 16),
             .block = 16 * draw.size(1, 8),
             .dtype = draw.one_of({BFloat16, Float16})};
  w.stride = draw.one_of({w.block, 16 * ceil_div(w.block, 32)});
  w.length = draw.size(static_cast<double>(2 * w.block), 16384);
  w.sequences = enough(w.dtype, {w.length, w.heads, w.width});
  return w;
}

Combine random_combine(Draw& draw) {
  Combine w{.experts = draw.size(1, 64),
            .hidden = draw.size(256, 20480),
            .dtype = draw.one_of({BFloat16, Float16, Float8E5M2, Float8E4M3, Float4E2M1})};
  w.tokens = enough(w.dtype, {w.experts + 1, w.hidden});
  return w;
}

Quant random_quant(Draw& draw) {
  Quant w{.axis = 1,
          .dtype = draw.one_of({BFloat16, Float16, Float32}),
          .dst_type = draw.one_of({Float8E4M3, Float8E5M2, Float4E2M1, Float4E1M2})};
  const bool fp8 = bit_width(w.dst_type) == 8;
  if (w.dst_type != Float4E1M2 && draw.flag()) w.scale_alg = fp8 ? 1 : 2;
  if (!fp8) w.round_mode = draw.one_of({"rint", "round", "floor"});
  if (w.dtype != Float32 && w.scale_alg != 2 && draw.flag()) w.blocksize = 32 * draw.size(1, 32);
  w.shape = {draw.size(32, 8192)};
  if (draw.flag()) w.shape.push_back(draw.size(2, 4096));
  if (!fp8) w.shape.back() += w.shape.back() % 2;
  w.shape.insert(w.shape.begin(), enough(w.dtype, w.shape));
  return w;
}

Update random_update(Draw& draw) {
  Update w{.width = 8 * draw.size(1, 64),
           .shards = draw.size(2, 16),
           .dtype = draw.one_of({BFloat16, Float16, Float32})};
  w.rows = enough(w.dtype, {w.shards, w.width});
  return w;
}

Mhc random_mhc(Draw& draw) {
  Mhc w{.streams = draw.one_of({4, 6, 8}),
        .width = 16 * draw.size(8, 1024),
        .dtype = draw.one_of({BFloat16, Float16}),
        .residual = draw.one_of({true, true, true, false}),
        .gamma = draw.flag(),
        .hf32 = draw.flag()};
  w.tokens = enough(w.dtype, {w.streams, w.width}) / 3;
  return w;
}

// The operators that are described by conditions.
std::vector<Workload> with_planned(std::vector<Workload> workloads, std::int64_t tokens, std::int64_t rows,
                                   std::int64_t windows) {
  const std::string streams = fmt::format("x=bfloat16 x.rank=3 streams=4 tokens={} x[-1]=7168", tokens);
  const std::string matrix = fmt::format("x.rank=2 rows={} length=7168", rows);
  workloads.insert(
      workloads.end(),
      {Planned{"MhcPost", streams + " h_res=given"},
       Planned{"MhcSinkhorn", fmt::format("h_res.rank=3 streams=4 tokens={}", rows)},
       Planned{"AntiMxQuant", matrix + " x=e4m3"},
       Planned{"NsaCompressGrad", fmt::format("input=bfloat16 sequences=1 input[0]={} input[1]=4 "
                                              "input[2]=192 compressBlockSize=32 compressStride=16",
                                              16 * (windows + 1))},
       Planned{"MhcPreBackward", streams + " form=square gamma=given grad_x_post=none"},
       Planned{"RmsNormDynamicMxQuant", matrix + " x=bfloat16 gamma=bfloat16 beta=none dst_type=e4m3"}});
  return workloads;
}

}  // namespace

std::vector<Workload> prefill_workloads() {
  return with_planned({Compress{}, Combine{}, Quant{}, Update{}, Mhc{}}, 2560, 16384, 6143);
}

std::vector<Workload> decode_workloads(std::int64_t tokens) {
  return with_planned({Compress{.sequences = tokens, .length = 32}, Combine{.tokens = tokens},
                       Quant{.shape = {tokens, 7168}}, Update{.rows = 128 * tokens}, Mhc{.tokens = tokens}},
                      tokens, tokens, tokens);
}

std::vector<NamedWorkload> variant_workloads() {
  return {
      {"float16", Compress{.dtype = Float16}},
      {"no_overlap", Compress{.block = 16}},
      {"long_window", Compress{.block = 128, .stride = 64}},
      {"short_sequences", Compress{.sequences = 4096, .length = 48}},
      {"many_heads", Compress{.length = 8192, .heads = 32, .width = 128}},
      {"narrow_heads", Compress{.heads = 32, .width = 16}},
      {"one_narrow_head", Compress{.sequences = 128, .heads = 1, .width = 16}},
      {"odd_width", Compress{.heads = 7, .width = 101}},

      {"float16", Combine{.dtype = Float16}},
      {"e5m2", Combine{.tokens = 4096, .dtype = Float8E5M2}},
      {"e4m3", Combine{.tokens = 4096, .dtype = Float8E4M3}},
      {"e2m1", Combine{.tokens = 8192, .dtype = Float4E2M1}},
      {"one_expert", Combine{.tokens = 8192, .experts = 1}},
      {"many_experts", Combine{.tokens = 512, .experts = 64, .hidden = 4096}},
      {"odd_width", Combine{.tokens = 65536, .hidden = 257}},

      {"float16", Quant{.dtype = Float16}},
      {"float32", Quant{.shape = {10240, 7168}, .dtype = Float32}},
      {"e5m2", Quant{.dst_type = Float8E5M2}},
      {"e2m1", Quant{.dst_type = Float4E2M1}},
      {"e1m2_round", Quant{.dst_type = Float4E1M2, .round_mode = "round"}},
      {"e2m1_floor", Quant{.dst_type = Float4E2M1, .round_mode = "floor"}},
      {"round_up_scale", Quant{.scale_alg = 1}},
      {"adjustable_scale", Quant{.dst_type = Float4E2M1, .scale_alg = 2}},
      {"scale_to_max", Quant{.dst_type = Float4E2M1, .scale_alg = 2, .dst_type_max = 9}},
      {"block_128", Quant{.blocksize = 128}},
      {"one_long_axis", Quant{.shape = {150'000'001}}},
      {"short_rows", Quant{.shape = {1'200'000, 128}, .dst_type = Float4E2M1}},
      {"odd_width", Quant{.shape = {65536, 2361}}},
      {"short_odd_rows", Quant{.shape = {2'000'000, 72}}},
      {"middle_axis", Quant{.shape = {10, 7168, 2048}, .axis = 1}},
      {"first_axis", Quant{.axis = 0, .dst_type = Float4E2M1}},
      {"inner_2", Quant{.shape = {16384, 4096, 2}, .axis = 1}},
      {"inner_3", Quant{.shape = {12288, 4096, 3}, .axis = 1}},
      {"inner_8", Quant{.shape = {4096, 4096, 8}, .axis = 1}},
      {"inner_17", Quant{.shape = {2048, 4096, 17}, .axis = 1}},
      {"inner_40", Quant{.shape = {1024, 4096, 40}, .axis = 1}},
      {"inner_128", Quant{.shape = {256, 4096, 128}, .axis = 1}},

      {"float16", Update{.dtype = Float16}},
      {"float32", Update{.rows = 163840, .dtype = Float32}},
      {"two_shards", Update{.rows = 524288, .shards = 2}},
      {"16_shards", Update{.rows = 81920, .shards = 16}},
      {"128_shards", Update{.rows = 10240, .shards = 128}},
      {"wide", Update{.rows = 81920, .width = 512}},
      {"narrow", Update{.rows = 4'000'000, .width = 8}},
      {"odd_width", Update{.rows = 524288, .width = 72}},

      {"float16", Mhc{.dtype = Float16}},
      {"gamma", Mhc{.gamma = true}},
      {"hf32", Mhc{.gamma = true, .hf32 = true}},
      {"6_streams", Mhc{.streams = 6, .width = 4096}},
      {"8_streams", Mhc{.streams = 8, .width = 4096}},
      {"no_residual", Mhc{.residual = false}},
      {"narrow", Mhc{.tokens = 131072, .width = 128}},
      {"odd_width", Mhc{.tokens = 4099, .width = 2561}},
  };
}

std::vector<Workload> random_workloads(std::uint64_t seed) {
  Draw draw(seed);
  return {random_compress(draw), random_combine(draw), random_quant(draw), random_update(draw),
          random_mhc(draw)};
}

}  // namespace npuref::bench
