// Collects element codes and writes them to y, packed if they are FP4. Compiled once for each target.
#if defined(NPUREF_KERNELS_MX_OUTPUT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUREF_KERNELS_MX_OUTPUT_INL_H
#undef NPUREF_KERNELS_MX_OUTPUT_INL_H
#else
#define NPUREF_KERNELS_MX_OUTPUT_INL_H
#endif

#include <algorithm>
#include <atomic>
#include <cstring>

#include "npuref/kernels/floats-inl.h"
#include "npuref/kernels/mx_encode.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {

// One or two steps of ElementEncoder's results, a byte each.
HWY_INLINE void store_codes(U16 step, std::uint8_t* to) {
  hn::StoreU(hn::TruncateTo(kHalfU8, hn::ShiftRight<8>(step)), kHalfU8, to);
}
HWY_INLINE U8 codes_of(U16 first, U16 second) {
  return hn::ConcatOdd(kU8, hn::BitCast(kU8, second), hn::BitCast(kU8, first));
}
HWY_INLINE void store_codes(U16 first, U16 second, std::uint8_t* to) {
  hn::StoreU(codes_of(first, second), kU8, to);
}

// Lets the encoder store whole vectors with no thought for where a run, a byte or the tensor ends.
class CodeWriter {
 public:
  static constexpr std::int64_t kCapacity = 4096;

  explicit CodeWriter(const MxEncoding& job)
      : y_(job.y), packs_(bit_width(job.y_dtype) == 4), streams_(job.streams) {}

  // Room for the codes of `count` elements from `element` on, at most kCapacity, and for 32 bytes of rubbish.
  HWY_INLINE std::uint8_t* append(std::int64_t element, std::int64_t count) {
    if (element != first_ + count_ || count_ + count > kCapacity) {
      flush();
      first_ = element;
    }
    count_ += count;
    return codes_ + count_ - count;
  }

  // The same for whole vectors and no rubbish, which can go straight to y unless they must be packed.
  HWY_INLINE Destination destination(std::int64_t element, std::int64_t count) {
    if (packs_) return {reinterpret_cast<std::byte*>(append(element, count)), false};
    return {reinterpret_cast<std::byte*>(y_ + element), streams_ && address_of(y_ + element) % 64 == 0};
  }

  HWY_NOINLINE void flush() {
    if (packs_) {
      pack();
    } else {
      copy_out(y_ + first_, count_);
    }
    count_ = 0;
  }

 private:
  void copy_out(std::uint8_t* to, std::int64_t bytes) const {
    std::int64_t done = 0;
    if (streams_) {
      done = std::min<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % 64, bytes);
      std::memcpy(to, codes_, done);
      for (const std::int64_t end = done + (bytes - done) / 64 * 64; done < end; done += sizeof(U8)) {
        hn::Stream(hn::LoadU(kU8, codes_ + done), kU8, to + done);
      }
    }
    std::memcpy(to + done, codes_ + done, bytes - done);
  }

  // The byte's other half may be another thread's.
  void put_nibble(std::int64_t index) {
    const std::int64_t element = first_ + index;
    const int shift = element % 2 == 0 ? 0 : 4;
    const std::atomic_ref<std::uint8_t> byte(y_[element / 2]);
    byte.fetch_and(0xF0 >> shift, std::memory_order_relaxed);
    byte.fetch_or(((codes_[index] | codes_[index] >> 4) & 15) << shift, std::memory_order_relaxed);
  }

  static HWY_INLINE U8 join_nibbles(const std::uint8_t* codes) {
    const U16 pairs = hn::BitCast(kU16, hn::LoadU(kU8, codes));
    const U16 nibbles = (pairs | hn::ShiftRight<4>(pairs)) & u16(0x0F0F);
    return hn::BitCast(kU8, nibbles | hn::ShiftRight<4>(nibbles));
  }

  void pack() {
    if (count_ == 0) return;
    const std::int64_t skipped = first_ % 2;
    const std::int64_t bytes = (count_ - skipped) / 2;
    if (skipped != 0) put_nibble(0);
    if (skipped + 2 * bytes < count_) put_nibble(count_ - 1);
    for (std::int64_t i = 0; i < bytes; i += 2 * kStep) {
      const std::uint8_t* const from = codes_ + skipped + 2 * i;
      hn::Store(hn::ConcatEven(kU8, join_nibbles(from + 2 * kStep), join_nibbles(from)), kU8, codes_ + i);
    }
    copy_out(y_ + (first_ + skipped) / 2, bytes);
  }

  std::uint8_t* y_;
  bool packs_;
  bool streams_;
  std::int64_t first_ = 0;
  std::int64_t count_ = 0;
  HWY_ALIGN std::uint8_t codes_[kCapacity + 128];
};

}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
