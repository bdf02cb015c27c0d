// Arithmetic on rows of 16-bit floats, a step at a time, in float32. Compiled once for each target.
#if defined(NPUREF_KERNELS_STEPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUREF_KERNELS_STEPS_INL_H
#undef NPUREF_KERNELS_STEPS_INL_H
#else
#define NPUREF_KERNELS_STEPS_INL_H
#endif

#include "npuref/kernels/read_ahead.h"
#include "npuref/kernels/row_formats-inl.h"
#include "npuref/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {

HWY_INLINE Floats no_floats() { return {hn::Zero(kF32), hn::Zero(kF32)}; }

HWY_INLINE Floats plus_product(Floats sum, Floats a, Floats b) {
  return {hn::MulAdd(a.first, b.first, sum.first), hn::MulAdd(a.second, b.second, sum.second)};
}
HWY_INLINE Floats plus_product(Floats sum, Floats a, float b) {
  const F32 factor = hn::Set(kF32, b);
  return plus_product(sum, a, {factor, factor});
}
HWY_INLINE Floats plus(Floats a, Floats b) { return {a.first + b.first, a.second + b.second}; }

// A step in scratch memory, in whatever order its format has.
HWY_INLINE Floats restore(const float* from) {
  return {hn::LoadU(kF32, from), hn::LoadU(kF32, from + kLanes)};
}
HWY_INLINE void save(Floats values, float* to) {
  hn::StoreU(values.first, kF32, to);
  hn::StoreU(values.second, kF32, to + kLanes);
}

// Each format orders a step's elements as suits it; `arranged` and `save_in_order` do the same for float32
// ones.
struct BFloat16Steps {
  static HWY_INLINE Floats widen(U16 codes) { return BFloat16Rows::split(codes); }
  // To nearest even, for all lanes at once in 16 bits. A NaN must be quiet, as results of arithmetic are.
  static HWY_INLINE U16 narrow(Floats values) {
    const U32 even = bits_of(values.first);
    const U32 odd = bits_of(values.second);
    const U16 kept = hn::BitCast(kU16, hn::OrAnd(hn::ShiftRight<16>(even), odd, u32(0xFFFF0000)));
    const U16 dropped = hn::BitCast(kU16, hn::OrAnd(hn::ShiftLeft<16>(odd), even, u32(0xFFFF)));
    const U16 carry = hn::ShiftRight<15>(hn::AverageRound(dropped, hn::OrAnd(u16(0x7FFE), kept, u16(1))));
    // A NaN that is all ones must not carry into the sign.
    return kept + hn::Min(carry, hn::AndNot(kept, u16(0x7FFF)));
  }
  static HWY_INLINE Floats arranged(Floats values) {
    return {hn::ConcatEven(kF32, values.second, values.first),
            hn::ConcatOdd(kF32, values.second, values.first)};
  }
  static HWY_INLINE void save_in_order(Floats values, float* to) {
    hn::StoreInterleaved2(values.first, values.second, kF32, to);
  }
};

struct Float16Steps {
  static HWY_INLINE Floats widen(U16 codes) { return Float8Rows::widen(codes); }
  static HWY_INLINE U16 narrow(Floats values) {
    return hn::Combine(kU16, round_to_float16(values.second), round_to_float16(values.first));
  }
  static HWY_INLINE Floats arranged(Floats values) { return values; }
  static HWY_INLINE void save_in_order(Floats values, float* to) { save(values, to); }
};

// Calls body(column, count) for each step of a row; `count` is kStep, a constant, but for the last.
template <class Body>
HWY_INLINE void for_each_step(std::int64_t begin, std::int64_t end, const Body& body) {
  for (; begin + kStep <= end; begin += kStep) body(begin, kStep);
  if (begin < end) body(begin, end - begin);
}

// These touch only `count` elements, and read the others as 0.
template <class Format>
HWY_INLINE Floats load_step(const std::uint16_t* from, std::int64_t count) {
  if (HWY_LIKELY(count == kStep)) return Format::widen(hn::LoadU(kU16, from));
#if HWY_TARGET == HWY_AVX3
  return Format::widen(hn::MaskedLoad(hn::FirstN(kU16, count), kU16, from));
#else
  HWY_ALIGN std::uint16_t padded[kStep] = {};
  std::copy_n(from, count, padded);
  return Format::widen(hn::Load(kU16, padded));
#endif
}

template <class Format>
HWY_INLINE Floats load_step(const float* from, std::int64_t count) {
  if (HWY_LIKELY(count == kStep)) return Format::arranged(restore(from));
  HWY_ALIGN float padded[kStep] = {};
  std::copy_n(from, count, padded);
  return Format::arranged(restore(padded));
}

// `streams` is what can_stream() says.
template <class Format>
HWY_INLINE void store_step(Floats values, std::uint16_t* to, std::int64_t count, bool streams = false) {
  const U16 codes = Format::narrow(values);
  if (HWY_LIKELY(count == kStep)) return Destination{reinterpret_cast<std::byte*>(to), streams}.put(codes);
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(codes, hn::FirstN(kU16, count), kU16, to);
#else
  HWY_ALIGN std::uint16_t padded[kStep];
  hn::Store(codes, kU16, padded);
  std::copy_n(padded, count, to);
#endif
}

template <class Format>
HWY_INLINE void store_step(Floats values, float* to, std::int64_t count) {
  if (HWY_LIKELY(count == kStep)) return Format::save_in_order(values, to);
  HWY_ALIGN float padded[kStep];
  Format::save_in_order(values, padded);
  std::copy_n(padded, count, to);
}

// Whether an output with rows of `width` 16-bit floats had better be stored past the cache, and can be.
inline bool can_stream(const void* output, std::int64_t width, std::int64_t traffic) {
  return exceeds_cache(traffic) && width % kStep == 0 && address_of(output) % 64 == 0;
}

// Fetches the memory that lies `lead` bytes after `a` meanwhile.
template <class Format>
HWY_INLINE float dot(const std::uint16_t* a, const std::uint16_t* b, std::int64_t length,
                     std::uintptr_t lead) {
  Floats even = no_floats();
  Floats odd = no_floats();
  const auto add = [&](Floats& sum, std::int64_t column, std::int64_t count) NPUREF_INLINE_LAMBDA {
    prefetch(address_of(a + column) + lead);
    sum = plus_product(sum, load_step<Format>(a + column, count), load_step<Format>(b + column, count));
  };
  std::int64_t column = 0;
  for (; column + 2 * kStep <= length; column += 2 * kStep) {
    add(even, column, kStep);
    add(odd, column + kStep, kStep);
  }
  for (; column < length; column += kStep) add(even, column, std::min(kStep, length - column));
  const Floats sum = plus(even, odd);
  return hn::GetLane(hn::SumOfLanes(kF32, sum.first + sum.second));
}

// One step of each of kRows rows of a matrix product, kept in registers.
template <int kRows>
class StepSums {
 public:
  HWY_INLINE StepSums() {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) firsts_[row] = seconds_[row] = hn::Zero(kF32);
  }

  // Each row gets `term` times its weight; the weights are adjacent.
  HWY_INLINE void add(Floats term, const float* weights) {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const F32 weight = hn::Set(kF32, weights[row]);
      firsts_[row] = hn::MulAdd(term.first, weight, firsts_[row]);
      seconds_[row] = hn::MulAdd(term.second, weight, seconds_[row]);
    }
  }

  template <class Body>
  HWY_INLINE void for_each(const Body& body) const {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) body(row, Floats(firsts_[row], seconds_[row]));
  }

 private:
  F32 firsts_[kRows];
  F32 seconds_[kRows];
};

}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
