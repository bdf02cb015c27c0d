#pragma once

// Include before any Highway header. Targets that would add compile time and no speed are left out.
#if defined(__x86_64__)
#define HWY_WANT_SSSE3 1
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3))
#else
#define HWY_COMPILE_ONLY_STATIC 1
#endif

#include <array>
#include <cstddef>

namespace npuref::kernels {

// The calling thread's place in the table below. Highway's own choice is one for the whole process.
std::size_t target_slot();

}  // namespace npuref::kernels

// For a lambda in vector code whose captures must stay in registers.
#define NPUREF_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

// The version of `function` for the calling thread's target. Worker threads must be handed the result.
#define NPUREF_CHOOSE(function)                            \
  std::array<decltype(&HWY_STATIC_DISPATCH(function)), 3>{ \
      HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), &HWY_STATIC_DISPATCH(function)}[target_slot()]
