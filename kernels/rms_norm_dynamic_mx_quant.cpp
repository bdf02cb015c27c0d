#include <algorithm>
#include <cmath>

#include "npuref/core/call.h"
#include "npuref/core/float_environment.h"
#include "npuref/core/memory.h"
#include "npuref/kernels/dispatch.h"
#include "npuref/kernels/mx_encode.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/rms_norm_dynamic_mx_quant.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

// Rows are normalised in groups of about this many elements, and quantised while those are in cache.
constexpr std::int64_t kGroupElements = 4096;

struct Job {
  const std::uint16_t* x;
  const void* gamma;
  const void* beta;  // or null
  float* rstd;       // or null
  std::int64_t length;
  float epsilon;
};

template <class Format, class Weight>
void normalise(const Job& job, Range rows, std::uint16_t* to) {
  const auto* const gamma = static_cast<const Weight*>(job.gamma);
  const auto* const beta = static_cast<const Weight*>(job.beta);
  const std::int64_t length = job.length;
  for (std::int64_t row = rows.begin; row < rows.end; ++row, to += length) {
    const std::uint16_t* const x = job.x + row * length;
    const double mean_square = dot<Format>(x, x, length, 1024) / static_cast<float>(length);
    // Rounded once, so that a row of zeros gives 1000 for the default epsilon, as the vendor's tests demand.
    const auto rstd = static_cast<float>(1 / std::sqrt(mean_square + job.epsilon));
    if (job.rstd != nullptr) job.rstd[row] = rstd;
    const F32 factor = hn::Set(kF32, rstd);
    for_each_step(0, length, [&](std::int64_t column, std::int64_t count) NPUREF_INLINE_LAMBDA {
      const Floats z = times(times(load_step<Format>(x + column, count), factor),
                             load_step<Format>(gamma + column, count));
      store_step<Format>(beta == nullptr ? z : plus(z, load_step<Format>(beta + column, count)), to + column,
                         count);
    });
  }
}

template <class Format>
auto normaliser(DType weight) {
  return weight == DType::Float32 ? normalise<Format, float> : normalise<Format, std::uint16_t>;
}

void run(const Call& call, std::span<Tensor> outputs) {
  const Tensor& x = call.input("x");
  const Tensor& gamma = call.input("gamma");
  if (x.bytes().empty()) {
    std::ranges::fill(outputs[2].as_mutable<float>(), NAN);
    return;
  }
  const std::int64_t length = gamma.size();
  const std::int64_t rows = x.size() / length;
  const Job job{.x = x.as<std::uint16_t>().data(),
                .gamma = gamma.bytes().data(),
                .beta = call.has_input("beta") ? call.input("beta").bytes().data() : nullptr,
                .rstd = outputs[2].as_mutable<float>().data(),
                .length = length,
                .epsilon = call.real("epsilon")};
  const auto normalise_rows = x.dtype() == DType::BFloat16 ? normaliser<BFloat16Steps>(gamma.dtype())
                                                           : normaliser<Float16Steps>(gamma.dtype());
  const std::span<std::uint8_t> y = outputs[0].as_mutable<std::uint8_t>();
  const std::int64_t y_bits = bit_width(outputs[0].dtype());
  const std::int64_t blocksize = std::min<std::int64_t>(length, 32);
  const MxEncoding whole{.x_dtype = x.dtype(),
                         .y_dtype = outputs[0].dtype(),
                         .rounding = rounding_of(call.text("round_mode")),
                         .rule = plain_scale_rule(outputs[0].dtype(), call.integer("scale_alg")),
                         .length = length,
                         .inner = 1,
                         .blocksize = blocksize,
                         .blocks = ceil_div(length, blocksize),
                         .y = y.data(),
                         .scales = outputs[1].as_mutable<std::uint8_t>().data(),
                         .streams = exceeds_cache(std::ssize(x.bytes()) + std::ssize(y))};
  y.back() = 0;  // for the spare nibble after an odd count of FP4
  std::int64_t group = ceil_div(kGroupElements, length);
  group += group * length % 2;  // so that each starts on a whole byte of FP4

  const MxEncodeFunction encode = choose_mx_encode();
  for_each_tile(
      {.rows = ceil_div(rows, group), .columns = 1, .cell_bytes = 4 * group * length},
      [&](const Tile& tile, const Tile& /*next*/) {
        const std::shared_ptr<void> normalised = allocate_bytes(2 * group * length);
        for (std::int64_t first = tile.rows.begin * group; first < tile.rows.end * group; first += group) {
          MxEncoding part = whole;
          part.outer = std::min(group, rows - first);
          part.x = normalised.get();
          part.y += first * length * y_bits / 8;
          part.scales += first * ceil_div(part.blocks, 2) * 2;
          part.lead = address_of(job.x + (first + part.outer) * length) - address_of(part.x);
          normalise_rows(job, {first, first + part.outer}, static_cast<std::uint16_t*>(normalised.get()));
          ReadAhead nothing;
          encode(part, {{0, part.outer * part.blocks}, {0, 1}}, nothing);
        }
      });
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

void rms_norm_dynamic_mx_quant(const Call& call, std::span<Tensor> outputs) {
  const StandardFloats standard_floats;
  NPUREF_CHOOSE(run)(call, outputs);
}

}  // namespace npuref::kernels
#endif
