#include "npuref/kernels/row_sum.h"

#include <algorithm>
#include <array>
#include <bit>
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
// How many bytes ahead a term is fetched from the last-level cache.
constexpr std::int64_t kCachedLead = 256;

// kFetches is false where there is nothing to read ahead.
template <class Format, bool kFetches>
class RowSummer {
 public:
  explicit RowSummer(const RowSum& job)
      : job_(job),
        away_(u32(job.rounding == Rounding::NearestAway ? 1 : 0)),
        streams_(job.streams && job.width % kStep == 0 && address_of(job.output) % 64 == 0) {}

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
      if (steps_hold_whole_rows()) row = sum_across_rows(rows, ahead);
      for (; job_.width <= kStep && row + kNarrowRows <= rows.end && fits(row + kNarrowRows - 1, 0);
           row += kNarrowRows) {
        sum_down_rows(row, ahead);
      }
    }
    for (; row < rows.end; ++row) {
      std::int64_t column = columns.begin;
      for (; column + kUnroll * kStep <= columns.end; column += kUnroll * kStep) {
        sum_along_row<kUnroll>(row, column, ahead);
      }

      for (; column < columns.end; column += kStep) {
        if (HWY_LIKELY(fits(row, column))) {
          sum_along_row<1>(row, column, ahead);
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

  HWY_INLINE bool steps_hold_whole_rows() const {
    return job_.width < kStep && job_.width > 1 && kStep % job_.width == 0 && job_.weight_row_stride == 1 &&
           job_.row_bytes == job_.width * Format::kOutputBytes;
  }

  // Returns the first row that is left.
  HWY_INLINE std::int64_t sum_across_rows(Range rows, Prefetcher& ahead) const {
    const int shift = std::countr_zero(static_cast<std::uint64_t>(job_.width));
    static constexpr auto kElements = [] {
      std::array<std::int32_t, kStep> elements{};
      for (int i = 0; i < kStep; ++i) elements[i] = Format::element(i / kLanes, i % kLanes);
      return elements;
    }();
    const auto rows_of_lanes = [&](int half) HWY_ATTR {
      return hn::IndicesFromVec(kF32, hn::ShiftRightSame(hn::LoadU(kI32, &kElements[half * kLanes]), shift));
    };
    const auto first = rows_of_lanes(0);
    const auto second = rows_of_lanes(1);
    const std::int64_t step_rows = kStep >> shift;
    const bool streams = job_.streams && address_of(output_at(rows.begin, 0)) % 64 == 0;
    std::int64_t row = rows.begin;
    for (; row + kUnroll * step_rows <= rows.end; row += kUnroll * step_rows) {
      sum_terms<kUnroll>(row, 0, {output_at(row, 0), streams}, ahead,
                         [&](const std::byte* input, std::int64_t index, int step) NPUREF_INLINE_LAMBDA {
                           const F32 weights = hn::LoadU(kF32, job_.weights + index + step * step_rows);
                           return Format::load(input + step * kStepBytes,
                                               Floats{hn::TableLookupLanes(weights, first),
                                                      hn::TableLookupLanes(weights, second)});
                         });
    }
    return row;
  }

  HWY_INLINE F32 weight(std::int64_t index, std::uint64_t column, int step) const {
    if constexpr (Format::kBits <= 8) {
      return hn::Set(kF32,
                     kScaleValues[job_.scales[index + column / kScaleBlock + step * kStep / kScaleBlock]]);
    } else {
      return hn::Set(kF32, job_.weights[index]);
    }
  }

  // Sums kSteps steps at once. product(input, index, step) weighs one, given where its term's row and column
  // lie and the index of their weight. Each step's output starts `overlap` bytes before the last one's end.
  template <int kSteps, class Product>
  HWY_INLINE void sum_terms(std::int64_t row, std::int64_t column, Destination output, Prefetcher& ahead,
                            const Product& product, std::int64_t overlap = 0) const {
    F32 firsts[kSteps];
    F32 seconds[kSteps];
#pragma GCC unroll 4
    for (int step = 0; step < kSteps; ++step) firsts[step] = seconds[step] = hn::Zero(kF32);
    const std::int64_t offset = input_at(row, column);
    std::int64_t index = row * job_.weight_row_stride;
    const auto add_term = [&](const std::byte* term) NPUREF_INLINE_LAMBDA {
      constexpr int kWork = kSteps * kStepBytes * (Format::kBits < 16 ? 2 : 1);
      if (kFetches) ahead.advance<kWork, kStepBytes >= 64 && kSteps == kUnroll>();
#pragma GCC unroll 4
      for (int step = 0; step < kSteps; ++step) {
        if (!kFetches && step * kStepBytes % 64 == 0)
          prefetch(address_of(term) + offset + step * kStepBytes + kCachedLead);
        const Floats values = product(term + offset, index, step);
        firsts[step] = firsts[step] + values.first;
        seconds[step] = seconds[step] + values.second;
      }
      index += job_.weight_term_stride;
    };
    if constexpr (kFetches || kSteps == 1) {
      for (const std::byte* term : job_.terms) add_term(term);
    } else {
      // Unrolled so that few terms share a load instruction, whose stride the CPU can then follow.
#pragma GCC unroll 4
      for (const std::byte* term : job_.terms) add_term(term);
    }
#pragma GCC unroll 4
    for (int step = 0; step < kSteps; ++step) {
      Format::store({firsts[step], seconds[step]}, away_, output);
      output.next -= overlap;
    }
  }

  template <int kSteps>
  HWY_INLINE void sum_along_row(std::int64_t row, std::int64_t column, Prefetcher& ahead) const {
    sum_terms<kSteps>(row, column, {output_at(row, column), streams_}, ahead,
                      [&](const std::byte* input, std::int64_t index, int step) NPUREF_INLINE_LAMBDA {
                        return Format::load(input + step * kStepBytes, weight(index, column, step));
                      });
  }

  // One step in each of kNarrowRows rows.
  HWY_INLINE void sum_down_rows(std::int64_t row, Prefetcher& ahead) const {
    sum_terms<kNarrowRows>(
        row, 0, {output_at(row, 0), streams_}, ahead,
        [&](const std::byte* input, std::int64_t index, int step) NPUREF_INLINE_LAMBDA {
          return Format::load(input + step * job_.row_bytes,
                              weight(index + step * job_.weight_row_stride, 0, 0));
        },
        (kStep - job_.width) * Format::kOutputBytes);
  }

  // Writes only `count` elements, and reads no more unless the whole step is readable.
  HWY_INLINE void sum_last_step(std::int64_t row, std::int64_t column, std::int64_t count, bool readable,
                                Prefetcher& ahead) const {
    HWY_ALIGN std::byte output[kOutputStepBytes];
    HWY_ALIGN std::byte copy[kStepBytes] = {};
    sum_terms<1>(row, column, {output, false}, ahead,
                 [&](const std::byte* input, std::int64_t index, int /*step*/) NPUREF_INLINE_LAMBDA {
                   if (!readable) std::memcpy(copy, input, (count * Format::kBits + 7) / 8);
                   return Format::load(readable ? input : copy, weight(index, column, 0));
                 });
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
  (ahead.started_empty() ? sum_tile<Format, false> : sum_tile<Format, true>)(job, tile, ahead);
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
