#include <algorithm>

#include "npuref/core/call.h"
#include "npuref/core/float_environment.h"
#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/mhc_post.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// How far ahead of its use memory is fetched, at the least.
constexpr std::int64_t kLeadBytes = 8 << 10;

// One token's part of each tensor.
struct Token {
  const std::uint16_t* x;
  const float* h_res;  // or null
  const std::uint16_t* h_out;
  const float* h_post;
  std::uint16_t* y;
  std::int64_t n;
  std::int64_t width;
  bool streams;

  Token after(std::int64_t tokens) const {
    const std::int64_t rows = tokens * n;
    return {x + rows * width,
            h_res == nullptr ? nullptr : h_res + rows * n,
            h_out + tokens * width,
            h_post + rows,
            y + rows * width,
            n,
            width,
            streams};
  }
};

// kRows streams of y, from `first` on. A later token's x is fetched in the order in which it lies in memory.
template <class Format, int kRows, bool kMixes>
HWY_NOINLINE void mix(const Token token, std::int64_t first, Range columns) {
  const std::int64_t n = token.n;
  const std::int64_t width = token.width;
  const std::int64_t terms = kMixes ? n : 1;
  const std::uintptr_t ahead =
      address_of(token.x + (kMixes ? 0 : first * width)) + std::max(2 * n * width, kLeadBytes);
  for_each_step(columns.begin, columns.end,
                [&](std::int64_t column, std::int64_t count) NPUREF_INLINE_LAMBDA {
                  constexpr float kOne = 1;
                  StepSums<kRows> sums;
                  for (std::int64_t i = 0; i < terms; ++i) {
                    prefetch(ahead + 2 * (column * terms + i * kStep));
                    sums.add(load_step<Format>(token.x + (kMixes ? i : first) * width + column, count),
                             kMixes ? token.h_res + i * n + first : &kOne);
                  }
                  prefetch(address_of(token.h_out + column) + kLeadBytes);
                  sums.add(load_step<Format>(token.h_out + column, count), token.h_post + first);
                  sums.for_each([&](int j, Floats sum) NPUREF_INLINE_LAMBDA {
                    store_step<Format>(sum, token.y + (first + j) * width + column, count, token.streams);
                  });
                });
}

template <class Format>
void mix_tile(const Token& first, const Tile& tile) {
  for (std::int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
    const Token token = first.after(row);
    std::int64_t j = 0;
    if (token.h_res != nullptr) {
      for (; j + 4 <= token.n; j += 4) mix<Format, 4, true>(token, j, tile.columns);
      for (; j < token.n; ++j) mix<Format, 1, true>(token, j, tile.columns);
    }
    for (; j < token.n; ++j) mix<Format, 1, false>(token, j, tile.columns);
  }
}

void run(const Call& call, std::span<Tensor> outputs) {
  const Tensor& x = call.input("x");
  if (x.bytes().empty()) return;
  const std::int64_t n = x.shape().end()[-2];
  const std::int64_t width = x.shape().back();
  std::uint16_t* const y = outputs[0].as_mutable<std::uint16_t>().data();
  const Token first{.x = x.as<std::uint16_t>().data(),
                    .h_res = call.has_input("h_res") ? call.input("h_res").as<float>().data() : nullptr,
                    .h_out = call.input("h_out").as<std::uint16_t>().data(),
                    .h_post = call.input("h_post").as<float>().data(),
                    .y = y,
                    .n = n,
                    .width = width,
                    .streams = can_stream(y, width, 2 * std::ssize(x.bytes()))};
  const auto body = x.dtype() == DType::BFloat16 ? mix_tile<BFloat16Steps> : mix_tile<Float16Steps>;
  for_each_tile({.rows = x.size() / (n * width), .columns = width, .cell_bytes = 2 * (2 * n + 1)},
                [&](const Tile& tile, const Tile& /*next*/) { body(first, tile); });
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

void mhc_post(const Call& call, std::span<Tensor> outputs) {
  const StandardFloats standard_floats;
  NPUREF_CHOOSE(run)(call, outputs);
}

}  // namespace npuref::kernels
#endif
