#include <algorithm>
#include <cmath>
#include <numeric>

#include "npuref/cases/drawing.h"

namespace npuref::cases::nsa_compress {
namespace {

using Lengths = std::vector<std::int64_t>;

Lengths lengths_of(const Call& call) {
  const auto values = call.input("actSeqLenOptional").as<std::int64_t>();
  Lengths lengths(values.begin(), values.end());
  if (call.integer("actSeqLenType") == 0)
    std::adjacent_difference(values.begin(), values.end(), lengths.begin());
  return lengths;
}

void set_lengths(Call& call, Lengths lengths) {
  if (call.integer("actSeqLenType") == 0) std::partial_sum(lengths.begin(), lengths.end(), lengths.begin());
  call.set_input("actSeqLenOptional", Tensor::of(DType::Int64, lengths));
}

// About `windows` blocks' worth of tokens, in sequences around the lengths where the window count changes.
Lengths draw_lengths(Choices& choices, const Envelope& envelope, const Dims& dims, std::int64_t block,
                     std::int64_t stride) {
  const std::int64_t windows = std::min(dims.left(), kWrap32 * 4);
  const std::int64_t most = std::min<std::int64_t>(windows + 3, envelope.size == Size::Tiny ? 6 : 64);
  const bool none = choices.one_in(32) && !dims.on_chip();
  Lengths lengths(draw_extent(choices, 1, most, std::min<std::int64_t>(dims.room(), 1024)));
  if (none) return {};
  const std::int64_t step = std::min(stride, 3 * block);
  const auto sample = [&] {
    const std::int64_t longer =
        block + draw_extent(choices, 0, std::max(step * windows / std::ssize(lengths), 2 * step));
    return choices.pick<std::int64_t>({block, 0, 1, block - 1, block + 1, block + step - 1, block + step,
                                       longer, longer, longer, longer + block});
  };
  const std::int64_t longest = 2 * block + step * (std::min(dims.room(), kWrap32 * 4) + 2);
  for (std::int64_t& length : lengths) length = choices.number(0, longest, sample);
  if (dims.on_chip() && std::ranges::max(lengths) < block) lengths.back() = block;
  return lengths;
}

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  const std::int64_t surplus = dims.draw_surplus_rows();
  const DType dtype = choices.pick({DType::Float16, DType::BFloat16});
  const std::int64_t block = dims.draw(1, dims.on_chip() ? 48 : 20, 128, 16);
  const std::int64_t width = dims.draw_or_zero(80, 256, 16);
  const std::int64_t heads = dims.draw_or_zero(5, 128);
  std::int64_t stride = 16;
  if (dims.on_chip()) {
    stride *= draw_extent(choices, 1, block / 16);
  } else {
    stride = choices.number(1, kInt64Max, [&] {
      return choices.one_in(16) ? choices.pick({kWrap32, kWrap32 + 1, kInt64Max})
                                : draw_extent(choices, 1, block + 4);
    });
    call.set_attribute("actSeqLenType", choices.between(0, 1));
  }
  Lengths lengths = draw_lengths(choices, envelope, dims, block, stride);
  if (!lengths.empty()) lengths.front() += surplus;
  call.set_attribute("compressBlockSize", block).set_attribute("compressStride", stride);
  set_type(call, "input", dtype,
           {std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0}), heads, width});
  set_type(call, "weight", dtype, {block, heads});
  set_lengths(call, lengths);
}

std::vector<bool> rows_in_windows(const Call& call) {
  const std::int64_t block = call.integer("compressBlockSize");
  const std::int64_t stride = call.integer("compressStride");
  std::vector<bool> used;
  for (const std::int64_t length : lengths_of(call)) {
    for (std::int64_t row = 0; row < length; ++row) {
      used.push_back(length >= block && row - std::min(row, length - block) / stride * stride < block);
    }
  }
  return used;
}

void fill(Pattern pattern, Random& random, Call& call) {
  const Tensor input = call.input("input");
  const Tensor weight = call.input("weight");
  const std::int64_t row_size = input.shape()[1] * input.shape()[2];
  // bfloat16 products must neither overflow nor underflow float32, or the order of the sum would matter.
  const bool wide_type = input.dtype() == DType::BFloat16;
  const ExponentRange range = wide_type ? ExponentRange{-133, 70} : full_range(input.dtype());
  const double weight_scale = wide_type && pattern == Pattern::Tiny ? 0x1p40 : 1;

  if (pattern == Pattern::Cancelling) {
    // Equal weights meet tokens that alternate in sign around a small signal.
    const std::uint64_t seed = random.next();
    const auto fixed = [seed](std::int64_t index) { return Random(seed + index).unit() + 0.5; };
    const std::int64_t heads = weight.shape()[1];
    call.set_input(
        "weight", generate(weight, [&](std::int64_t i) { return fixed(i / heads / 2 * heads + i % heads); }));
    call.set_input("input", generate(input, [&](std::int64_t i) {
                     return (i / row_size % 2 == 0 ? 32 : -32) * fixed(~(i % row_size)) + bell(random);
                   }));
    return;
  }
  const bool plain_weight = pattern == Pattern::Huge || pattern == Pattern::Tiny ||
                            pattern == Pattern::Codes || pattern == Pattern::Sparse ||
                            pattern == Pattern::Special;
  call.set_input("weight", generate(weight, [&](std::int64_t) {
                   // A zero weight must not hide an infinity.
                   if (pattern == Pattern::Special && random.below(8) == 0) return 0.0;
                   return weight_scale * draw_value(plain_weight ? Pattern::Normal : pattern, random, range);
                 }));
  Tensor data = generate(input, pattern, random, range);
  if (pattern > Pattern::Integers && row_size > 0 && random.below(3) != 0) {
    const std::vector<bool> used = rows_in_windows(call);
    const auto codes = data.as_mutable<std::uint16_t>();
    for (std::size_t row = 0; row < used.size(); ++row) {
      if (!used[row]) std::fill_n(codes.begin() + row * row_size, row_size, 0x7FFF);  // NaN in both dtypes
    }
  }
  call.set_input("input", data);
}

std::int64_t block_of(const Recipe& r) { return r.call.integer("compressBlockSize"); }
std::int64_t stride_of(const Recipe& r) { return r.call.integer("compressStride"); }

template <class Predicate>
bool any_length(const Recipe& r, Predicate holds) {
  const Lengths lengths = lengths_of(r.call);
  return std::any_of(lengths.begin(), lengths.end(), holds);
}

std::int64_t windows_of(const Call& call) {
  const std::int64_t block = call.integer("compressBlockSize");
  std::int64_t windows = 0;
  for (const std::int64_t length : lengths_of(call)) {
    if (length >= block) windows += (length - block) / call.integer("compressStride") + 1;
  }
  return windows;
}

Plan plan() {
  const auto window = [](int block, int stride, const std::string& conditions) {
    return "compressBlockSize=" + std::to_string(block) + " compressStride=" + std::to_string(stride) + " " +
           conditions;
  };
  const auto usual = [&](const std::string& conditions) { return window(32, 16, conditions); };
  const auto spacing = [](const Call& call) {
    const auto order = call.integer("compressStride") <=> call.integer("compressBlockSize");
    return order < 0 ? "overlapping" : order == 0 ? "adjacent" : "gaps";
  };
  return {
      .ordinary = {usual("input=bfloat16 sequences=1 input[0]=256 input[1]=4 input[2]=128"),
                   usual("input=float16 sequences=1 input[0]=256 input[1]=4 input[2]=128"),
                   usual("input=bfloat16 sequences=3 input[0]=1024 input[1]=4 input[2]=192"),
                   usual("input=float16 sequences=2 input[0]=512 input[1]=4 input[2]=192"),
                   usual("input=bfloat16 sequences=4 input[0]=512 input[1]=1 input[2]=128"),
                   usual("input=bfloat16 sequences=2 input[0]=512 input[1]=8 input[2]=64"),
                   usual("input=float16 sequences=1 input[0]=128 input[1]=32 input[2]=128"),
                   window(16, 16, "input=float16 sequences=2 input[0]=512 input[1]=4 input[2]=128"),
                   window(32, 32, "input=bfloat16 sequences=2 input[0]=512 input[1]=4 input[2]=128"),
                   window(64, 32, "input=bfloat16 sequences=2 input[0]=512 input[1]=2 input[2]=128"),
                   window(64, 64, "input=bfloat16 sequences=1 input[0]=512 input[1]=4 input[2]=128"),
                   usual("input=bfloat16 sequences=2 input[0]=8448 input[1]=4 input[2]=192")},
      .choices = {{"input=float16", "input=bfloat16"},
                  {"compressBlockSize=16", "compressBlockSize=32", "compressBlockSize=48..64",
                   "compressBlockSize=80.."},
                  {"spacing=overlapping", "spacing=adjacent", "spacing=gaps compressStride=..256"},
                  {"actSeqLenType=0", "actSeqLenType=1"},
                  {"sequences=1", "sequences=2.."},
                  {"input[1]=1", "input[1]=2.."},
                  {"input[2]=64..%64", "input[2]=%32+16", "input[2]=%2+1"},
                  {"windows=1 input[2]=1..", "windows=2..32 input[2]=1..", "windows=129.. input[2]=1..64",
                   "windows=33.. input[2]=128.."}},
      .large = {usual("sequences=3 input[0]=8192..40960 input[1]=4 input[2]=128,192")},
      .huge = usual("input=bfloat16 sequences=2 input[1]=4 input[2]=192"),
      .quantities = {{"sequences", [](const Call& call) { return call.input("actSeqLenOptional").size(); }},
                     {"windows", windows_of},
                     {"spacing", spacing}}};
}

std::vector<EdgeClass> edges() {
  using R = const Recipe&;
  return {
      {"float16", [](R r) { return r.call.input("input").dtype() == DType::Float16; }},
      {"bfloat16", [](R r) { return r.call.input("input").dtype() == DType::BFloat16; }},
      {"plain lengths", [](R r) { return r.call.integer("actSeqLenType") == 1; }},
      {"no sequence", [](R r) { return dim_of(r, "actSeqLenOptional", 0) == 0; }},
      {"several sequences", [](R r) { return dim_of(r, "actSeqLenOptional", 0) > 1; }},
      {"over 32 sequences", [](R r) { return dim_of(r, "actSeqLenOptional", 0) > 32; }},
      {"empty sequence", [](R r) { return any_length(r, [](auto n) { return n == 0; }); }},
      {"length window - 1", [](R r) { return any_length(r, [&](auto n) { return n == block_of(r) - 1; }); }},
      {"length window", [](R r) { return any_length(r, [&](auto n) { return n == block_of(r); }); }},
      {"length window + 1", [](R r) { return any_length(r, [&](auto n) { return n == block_of(r) + 1; }); }},
      {"over 64 windows",
       [](R r) { return any_length(r, [&](auto n) { return (n - block_of(r)) / stride_of(r) >= 64; }); }},
      {"over 65536 tokens", [](R r) { return dim_of(r, "input", 0) > 65536; }},
      {"a token in over 4 windows",
       [](R r) {
         return block_of(r) / stride_of(r) > 4 && any_length(r, [&](auto n) { return n >= 2 * block_of(r); });
       }},
      {"no window", [](R r) { return !any_length(r, [&](auto n) { return n >= block_of(r); }); }},
      {"overlapping windows", [](R r) { return stride_of(r) < block_of(r); }},
      {"adjacent windows", [](R r) { return stride_of(r) == block_of(r); }},
      {"gaps between windows", [](R r) { return stride_of(r) > block_of(r); }},
      {"stride not dividing window",
       [](R r) { return stride_of(r) < block_of(r) && block_of(r) % stride_of(r) != 0; }},
      {"stride past 32 bits", [](R r) { return stride_of(r) >= kWrap32; }},
      {"window of 128 or more", [](R r) { return block_of(r) >= 128; }},
      {"several heads", [](R r) { return dim_of(r, "input", 1) > 1; }},
      {"128 heads or more", [](R r) { return dim_of(r, "input", 1) >= 128; }},
      {"head size 256 or more", [](R r) { return dim_of(r, "input", 2) >= 256; }},
      {"vector tail", [](R r) { return dim_of(r, "input", 2) > 32 && dim_of(r, "input", 2) % 32 != 0; }},
      {"long vector tail",
       [](R r) { return dim_of(r, "input", 2) > 128 && dim_of(r, "input", 2) % 64 != 0; }},
      {"zero dim", [](R r) { return dim_of(r, "input", 1) == 0 || dim_of(r, "input", 2) == 0; }},
  };
}

void break_length_sum(Choices& choices, Call& call) {
  const std::int64_t tokens = call.input("input").shape()[0];
  Lengths lengths = {tokens + choices.pick<std::int64_t>({1, tokens > 0 ? -1 : 2, 4096, kWrap32})};
  // These wrap around to the right total.
  if (choices.one_in(2) && call.integer("actSeqLenType") == 1) lengths = {kInt64Max, kInt64Max, tokens + 2};
  set_lengths(call, lengths);
}

std::vector<Breaker> breakers() {
  using C = Choices&;
  return {
      {"layout",
       [](C c, Call& call) {
         call.set_attribute("layoutOptional", c.pick({"BSH", "SBH", "BSND", "BNSD", "tnd", ""}));
       }},
      {"weight_dtype",
       [](C, Call& call) {
         const Tensor weight = call.input("weight");
         set_type(call, "weight", weight.dtype() == DType::Float16 ? DType::BFloat16 : DType::Float16,
                  weight.shape());
       }},
      {"weight_shape",
       [](C c, Call& call) { set_shape(call, "weight", other_shape(c, call.input("weight").shape())); }},
      {"length_negative",
       [](C c, Call& call) {
         const std::int64_t deficit = c.pick({1, 32});
         set_lengths(call, {call.input("input").shape()[0] + deficit, -deficit});
       }},
      {"length_sum", break_length_sum},
  };
}

}  // namespace

Recipes recipes() {
  return {.draw = draw, .fill = fill, .edges = edges(), .breakers = breakers(), .plan = plan()};
}

}  // namespace npuref::cases::nsa_compress
