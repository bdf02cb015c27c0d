#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "npuref/core/call.h"
#include "npuref/core/float_environment.h"
#include "npuref/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "npuref/kernels/anti_mx_quant.cpp"
#include <hwy/foreach_target.h>

#include "npuref/kernels/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kBlock = 32;
// x is taken as flat, in chunks of this many elements.
constexpr std::int64_t kChunk = 2048;
constexpr std::int64_t kLeadBytes = 4 << 10;
// Under these scale codes bfloat16 holds every product exactly, and 2^8 times the scale is finite.
constexpr int kLeastPlainCode = 10;
constexpr int kMostPlainCode = 246;

// Every FP4 value is an e5m2 value too.
class Float4Rows {
 public:
  static constexpr int kBits = 4;

  explicit Float4Rows(const std::uint8_t* as_e5m2) : table_(hn::LoadDup128(kU8, as_e5m2)) {}

  HWY_INLINE Floats load(const std::byte* from, F32 scale) const {
    const U32 pairs =
        hn::PromoteTo(kU32, load_bytes(hn::Rebind<std::uint8_t, hn::ScalableTag<std::uint32_t>>(), from));
    // The lookup gives code 0's byte, which is 0, for the lower byte of each half.
    const U32 codes = (hn::ShiftLeft<8>(pairs) | hn::ShiftLeft<20>(pairs)) & u32(0x0F000F00);
    return times(Float8Rows::widen(hn::BitCast(kU16, hn::TableLookupBytes(table_, hn::BitCast(kU8, codes)))),
                 scale);
  }

 private:
  U8 table_;
};

// x is [outer, length, inner], and was cut into blocks along `length`.
struct Job {
  const std::byte* x;
  const std::uint8_t* scales;
  std::byte* y;
  DType y_dtype;
  std::int64_t size;
  std::int64_t length;
  std::int64_t inner;
  bool streams;

  // The blocks then lie in the order of their scales, with no gap.
  bool is_regular() const { return inner == 1 && length % (2 * kBlock) == 0; }

  // The scale code of each of `count` elements. Up to kBlock bytes before and after them are overwritten.
  void gather_codes(std::int64_t first, std::int64_t count, std::uint8_t* codes) const {
    const std::int64_t pairs = ceil_div(length, 2 * kBlock);
    for (std::int64_t done = 0, run = 0; done < count; done += run) {
      const std::int64_t line = (first + done) / inner;
      const std::int64_t column = (first + done) % inner;
      const std::int64_t position = line % length;
      const std::uint8_t* const slab = scales + line / length * pairs * inner * 2;
      run = std::min(inner == 1 ? length - position : inner - column, count - done);
      if (inner == 1) {
        for (std::int64_t block = position / kBlock; block * kBlock < position + run; ++block)
          std::memset(codes + done + (block * kBlock - position), slab[block], kBlock);
      } else {
        const std::uint8_t* __restrict const from =
            slab + (position / (2 * kBlock) * inner + column) * 2 + position / kBlock % 2;
        std::uint8_t* __restrict const to = codes + done;
        for (std::int64_t i = 0; i < run; ++i) to[i] = from[2 * i];
      }
    }
  }
};

HWY_INLINE F32 scales_of(U32 codes) {
  const U32 bits = hn::ShiftLeft<23>(codes);
  // The top fraction bit alone is 2^-127 under code 0, and makes infinity a NaN under code 255.
  const auto special = hn::Or(hn::Eq(codes, u32(0)), hn::Eq(codes, u32(kE8M0NaN)));
  return float_of(bits | hn::IfThenElseZero(special, u32(0x400000)));
}

HWY_INLINE void store(Floats values, DType dtype, bool exact, Destination& to) {
  if (dtype == DType::Float32) return Float32Rows::store(values, u32(0), to);
  if (dtype == DType::Float16) return to.put(Float16Steps::narrow(values));
  if (!exact) return Float8Rows::store(values, u32(0), to);
  to.put(hn::ConcatOdd(kU16, hn::BitCast(kU16, values.second), hn::BitCast(kU16, values.first)));
}

// Whole blocks of 32, with a code for each block or, if `each_element`, for each of their elements.
template <class Format>
HWY_NOINLINE void decode(const Format format, const std::byte* x, const std::uint8_t* codes,
                         bool each_element, std::int64_t count, DType dtype, Destination to) {
  constexpr std::int64_t kStepBytes = kStep * Format::kBits / 8;
  if (each_element) {
    const hn::Rebind<std::uint8_t, hn::ScalableTag<std::uint32_t>> bytes;
    for (std::int64_t i = 0; i < count; i += kStep, x += kStepBytes) {
      prefetch(address_of(x) + kLeadBytes);
      const Floats scales(scales_of(hn::PromoteTo(kU32, hn::LoadU(bytes, codes + i))),
                          scales_of(hn::PromoteTo(kU32, hn::LoadU(bytes, codes + i + kLanes))));
      store(times(format.load(x, hn::Set(kF32, 1)), scales), dtype, false, to);
    }
    return;
  }
  const auto blocks = [&](DType known_dtype, bool plain) NPUREF_INLINE_LAMBDA {
    const bool shrinks = plain && std::is_same_v<Format, E4M3Rows>;
    for (std::int64_t block = 0; block * kBlock < count; ++block) {
      prefetch(address_of(x) + kLeadBytes);
      const F32 scale = hn::Set(kF32, kScaleValues[codes[block] + (shrinks ? 8 : 0)]);
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < kBlock; i += kStep, x += kStepBytes)
        store(shrinks ? E4M3Rows::load_shrunk(x, scale) : format.load(x, scale), known_dtype, plain, to);
    }
  };
  // A chunk's codes are a whole number of vectors.
  auto unusual = hn::Zero(kU8);
  for (std::int64_t block = 0; block < kChunk / kBlock && count == kChunk; block += sizeof(U8)) {
    const U8 above_least = hn::LoadU(kU8, codes + block) - hn::Set(kU8, kLeastPlainCode);
    unusual = unusual | hn::SaturatedSub(above_least, hn::Set(kU8, kMostPlainCode - kLeastPlainCode));
  }
  if (count < kChunk || !hn::AllTrue(kU8, hn::Eq(unusual, hn::Zero(kU8)))) return blocks(dtype, false);
  if (dtype == DType::BFloat16) return blocks(DType::BFloat16, true);
  if (dtype == DType::Float16) return blocks(DType::Float16, true);
  blocks(dtype, false);
}

template <class Format>
HWY_INLINE void decode_chunks(const Job& job, const Format& format, Range chunks) {
  const std::int64_t y_bytes = bit_width(job.y_dtype) / 8;
  const bool regular = job.is_regular();
  std::array<std::uint8_t, kChunk + 2 * kBlock> gathered{};
  for (std::int64_t first = chunks.begin * kChunk; first < chunks.end * kChunk; first += kChunk) {
    const std::int64_t count = std::min(kChunk, job.size - first);
    const std::int64_t whole = count / kBlock * kBlock;
    const std::byte* const x = job.x + first * Format::kBits / 8;
    std::byte* const y = job.y + first * y_bytes;
    if (!regular) job.gather_codes(first, count, &gathered[kBlock]);
    const std::uint8_t* const codes = regular ? job.scales + first / kBlock : &gathered[kBlock];
    prefetch(address_of(job.scales + first / kBlock) + 256);
    decode(format, x, codes, !regular, whole, job.y_dtype, {y, job.streams});
    if (whole == count) continue;
    std::array<std::byte, kBlock> last_x{};
    std::array<std::byte, 4 * kBlock> last_y;
    std::copy_n(x + whole * Format::kBits / 8, ceil_div((count - whole) * Format::kBits, 8), last_x.data());
    decode(format, last_x.data(), codes + whole, true, kBlock, job.y_dtype, {last_y.data(), false});
    std::copy_n(last_y.data(), (count - whole) * y_bytes, y + whole * y_bytes);
  }
}

template <const FloatFormat& kFormat>
alignas(16) constexpr std::array<std::uint8_t, 16> kAsE5M2 = [] {
  std::array<std::uint8_t, 16> table{};
  for (std::uint32_t code = 0; code < table.size(); ++code) table[code] = kE5M2.encode(kFormat.decode(code));
  return table;
}();

void decode_tile(const Job& job, DType dtype, Range chunks) {
  if (dtype == DType::Float8E4M3) return decode_chunks(job, E4M3Rows(), chunks);
  if (dtype == DType::Float8E5M2) return decode_chunks(job, E5M2Rows(), chunks);
  decode_chunks(job, Float4Rows((dtype == DType::Float4E2M1 ? kAsE5M2<kE2M1> : kAsE5M2<kE1M2>).data()),
                chunks);
}

void run(const Call& call, std::span<Tensor> outputs) {
  const Tensor& x = call.input("x");
  if (x.bytes().empty()) return;
  const std::size_t axis = (call.integer("axis") + x.shape().size()) % x.shape().size();
  const std::span<std::byte> y = outputs[0].mutable_bytes();
  const Job job{.x = x.bytes().data(),
                .scales = call.input("mxscale").as<std::uint8_t>().data(),
                .y = y.data(),
                .y_dtype = outputs[0].dtype(),
                .size = x.size(),
                .length = x.shape()[axis],
                .inner = element_count(std::span(x.shape()).subspan(axis + 1)),
                .streams = can_stream(y.data(), kChunk, std::ssize(x.bytes()) + std::ssize(y))};
  const std::int64_t chunk_bytes = kChunk * (bit_width(x.dtype()) + bit_width(job.y_dtype)) / 8;
  for_each_tile({.rows = ceil_div(job.size, kChunk), .columns = 1, .cell_bytes = chunk_bytes},
                [&](const Tile& tile, const Tile& /*next*/) { decode_tile(job, x.dtype(), tile.rows); });
}

}  // namespace
}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npuref::kernels {

void anti_mx_quant(const Call& call, std::span<Tensor> outputs) {
  const StandardFloats standard_floats;
  NPUREF_CHOOSE(run)(call, outputs);
}

}  // namespace npuref::kernels
#endif
