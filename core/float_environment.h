#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace npuref {

// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the host
// program has chosen (torch.set_flush_denormal, or a library built with -ffast-math).
class StandardFloats {
 public:
  StandardFloats() : saved_(read()) {
    if (differs()) write(kStandard);
  }
  ~StandardFloats() {
    if (differs()) write(saved_);
  }
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kStandard = 0x1F80;
  static constexpr std::uint64_t kStatusFlags = 0x3F;
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t control) { _mm_setcsr(static_cast<unsigned>(control)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kStandard = 0;
  static constexpr std::uint64_t kStatusFlags = 0;
  static std::uint64_t read() {
    std::uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void write(std::uint64_t control) { asm volatile("msr fpcr, %0" : : "r"(control) : "memory"); }
#else
#error "npuref runs on x86-64 and aarch64"
#endif

  bool differs() const { return (saved_ & ~kStatusFlags) != kStandard; }

  std::uint64_t saved_;
};

}  // namespace npuref
