#include "npuref/kernels/row_sum.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/row_sum.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/row_formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kScaleBlock = 32;

constexpr std::array<float, 256> kScaleValues = [] {
  std::array<float, 256> values{};
  for (int code = 0; code < 256; ++code) values[code] = static_cast<float>(decode_e8m0(code));
  return values;
}();

// Where steps that are summed together lie: along one row, or one in each of several narrow rows.
enum class Direction { Along, Down };

// kFetches is false where there is nothing to read ahead.
template <class Format, bool kFetches>
class RowSummer {
 public:
  explicit RowSummer(const RowSum& job)
      : job_(job),
        away_(u32(job.rounding == Rounding::NearestAway ? 1 : 0)),
        streams_(job.streams && job.width % kStep == 0 &&
                 reinterpret_cast<std::uintptr_t>(job.output) % 64 == 0) {}

  HWY_INLINE void sum_tile(Range rows, Range columns, Prefetcher& ahead) const {
    const std::byte* const tile_end = output_at(rows.end - 1, columns.end);
    std::int64_t row = rows.begin;

    const auto is_readable = [&](std::int64_t row, std::int64_t column) {
      return input_at(row, column) + kStepBytes <= job_.readable_bytes;
    };
    // A step that runs past its row writes rubbish into the next, which is computed afterwards.
    const auto fits = [&](std::int64_t row, std::int64_t column) {
      return is_readable(row, column) && tile_end - output_at(row, column) >= kOutputStepBytes;
    };
    if constexpr (Format::kBits >= 16) {
      for (; job_.width <= kStep && row + kNarrowRows <= rows.end && fits(row + kNarrowRows - 1, 0);
           row += kNarrowRows) {
        sum_steps<kNarrowRows, Direction::Down>(row, 0, {output_at(row, 0), streams_}, ahead);
      }
    }
    for (; row < rows.end; ++row) {
      std::int64_t column = columns.begin;
      for (; column + kUnroll * kStep <= columns.end; column += kUnroll * kStep) {
        sum_steps<kUnroll>(row, column, {output_at(row, column), streams_}, ahead);
      }

      for (; column < columns.end; column += kStep) {
        if (HWY_LIKELY(fits(row, column))) {
          sum_steps<1>(row, column, {output_at(row, column), streams_}, ahead);
        } else {
          sum_last_step(row, column, std::min(kStep, columns.end - column), is_readable(row, column), ahead);
        }
      }
    }
  }

 private:
  static constexpr std::int64_t kStepBytes = kStep * Format::kBits / 8;
  // Longer visits to each term would bunch the prefetches.
  static constexpr int kUnroll = kStepBytes >= 64 && kFetches ? 2 : 4;
  static constexpr int kNarrowRows = 4;
  static constexpr std::int64_t kOutputStepBytes = kStep * Format::kOutputBytes;

  HWY_INLINE std::int64_t input_at(std::int64_t row, std::int64_t column) const {
    return job_.offset + row * job_.row_bytes + (column * Format::kBits >> 3);
  }
  HWY_INLINE std::byte* output_at(std::int64_t row, std::int64_t column) const {
    return job_.output + (row * job_.width + column) * Format::kOutputBytes;
  }

  HWY_INLINE F32 weight(std::int64_t index, std::uint64_t column, int step) const {
    if constexpr (Format::kBits <= 8) {
      return hn::Set(kF32,
                     kScaleValues[job_.scales[index + column / kScaleBlock + step * kStep / kScaleBlock]]);
    } else {
      return hn::Set(kF32, job_.weights[index]);
    }
  }

  // Reads only the first `copied_bytes` of each term's step, if that is not 0.
  template <int kSteps, Direction kDirection = Direction::Along>
  HWY_INLINE void sum_steps(std::int64_t row, std::int64_t column, Destination output, Prefetcher& ahead,
                            std::int64_t copied_bytes = 0) const {
    F32 firsts[kSteps];
    F32 seconds[kSteps];
#pragma GCC unroll 4
    for (int step = 0; step < kSteps; ++step) firsts[step] = seconds[step] = hn::Zero(kF32);
    const std::int64_t offset = input_at(row, column);
    std::int64_t index = row * job_.weight_row_stride;
    for (const std::byte* term : job_.terms) {
      constexpr int kWork = kSteps * kStepBytes * (Format::kBits < 16 ? 2 : 1);
      if (kFetches) ahead.advance<kWork, kStepBytes >= 64 && kSteps == kUnroll>();
      const std::byte* input = term + offset;
      HWY_ALIGN std::byte copy[kStepBytes] = {};
      if (copied_bytes != 0) input = static_cast<std::byte*>(std::memcpy(copy, input, copied_bytes));
#pragma GCC unroll 4
      for (int step = 0; step < kSteps; ++step) {
        const Floats product = kDirection == Direction::Along
                                   ? Format::load(input + step * kStepBytes, weight(index, column, step))
                                   : Format::load(input + step * job_.row_bytes,
                                                  weight(index + step * job_.weight_row_stride, column, 0));
        firsts[step] = firsts[step] + product.first;
        seconds[step] = seconds[step] + product.second;
      }
      index += job_.weight_term_stride;
    }
#pragma GCC unroll 4
    for (int step = 0; step < kSteps; ++step) {
      Format::store({firsts[step], seconds[step]}, away_, output);
      if (kDirection == Direction::Down) output.next -= (kStep - job_.width) * Format::kOutputBytes;
    }
  }

  HWY_INLINE void sum_last_step(std::int64_t row, std::int64_t column, std::int64_t count, bool readable,
                                Prefetcher& ahead) const {
    HWY_ALIGN std::byte output[kOutputStepBytes];
    sum_steps<1>(row, column, {output, false}, ahead, readable ? 0 : (count * Format::kBits + 7) / 8);
    std::memcpy(output_at(row, column), output, count * Format::kOutputBytes);
  }

  const RowSum job_;
  const U32 away_;
  const bool streams_;
};

template <class Format, bool kFetches>
HWY_NOINLINE void sum_tile(const RowSum& job, const Tile& tile, Prefetcher& ahead) {
  Prefetcher local = ahead;
  RowSummer<Format, kFetches>(job).sum_tile(tile.rows, tile.columns, local);
  ahead = local;
}

template <class Format>
void sum_tile(const RowSum& job, const Tile& tile, Prefetcher& ahead) {
  (ahead.is_done() ? sum_tile<Format, false> : sum_tile<Format, true>)(job, tile, ahead);
}

void row_sum(const RowSum& job, const Tile& tile, Prefetcher& ahead) {
  switch (job.dtype) {
    case DType::BFloat16: return sum_tile<BFloat16Rows>(job, tile, ahead);
    case DType::Float16: return sum_tile<Float16Rows>(job, tile, ahead);
    case DType::Float8E5M2: return sum_tile<E5M2Rows>(job, tile, ahead);
    case DType::Float8E4M3: return sum_tile<E4M3Rows>(job, tile, ahead);
    case DType::Float4E2M1: return sum_tile<E2M1Rows>(job, tile, ahead);
    default: return sum_tile<Float32Rows>(job, tile, ahead);
  }
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

RowSumFunction choose_row_sum() { return NPUREF_CHOOSE(row_sum); }

}  // namespace npuref::kernels
#endif
