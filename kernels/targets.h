#pragma once

#include <span>
#include <string_view>

namespace npuref::kernels {

// The instruction sets that were compiled in and that this CPU has, such as "AVX2"; the default comes first.
// $NPUREF_VECTOR_TARGET names the widest that may be used.
std::span<const std::string_view> vector_targets();

// While it lives, kernels called from this thread use vector_targets()[index]. Cheap enough for every test
// case.
class ScopedTarget {
 public:
  explicit ScopedTarget(std::size_t index);
  ~ScopedTarget();
  ScopedTarget(const ScopedTarget&) = delete;
  ScopedTarget& operator=(const ScopedTarget&) = delete;

 private:
  std::size_t previous_;
};

}  // namespace npuref::kernels
