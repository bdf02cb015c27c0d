#pragma once

// Marks a function whose loops the compiler should vectorise for the CPU that runs it. Everything that it
// calls in its own file is compiled into it, so it should be small. Its loops take `#pragma omp simd`, and
// join conditions with & and |, which do not branch.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define NPUREF_FOR_EACH_CPU \
  [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define NPUREF_FOR_EACH_CPU
#endif
