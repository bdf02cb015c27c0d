#include "npuref/core/output_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "npuref/core/error.h"

namespace npuref {
namespace {

// The bytes that an array covers, with every stride made positive.
class Footprint {
 public:
  explicit Footprint(const OutputMemory& memory)
      : low_(reinterpret_cast<std::intptr_t>(memory.data)), run_(memory.element_bytes) {
    for (std::size_t axis = 0; axis < memory.shape.size(); ++axis) {
      if (memory.shape[axis] == 0) run_ = 0;
      if (memory.shape[axis] < 2) continue;
      low_ += std::min<std::int64_t>(memory.strides[axis], 0) * (memory.shape[axis] - 1);
      steps_.emplace_back(std::abs(memory.strides[axis]), memory.shape[axis]);
    }
    if (run_ == 0) steps_.clear();
    std::ranges::sort(steps_);
    extent_ = run_;
    for (const auto& [stride, count] : steps_) {
      nested_ = nested_ && stride >= extent_;
      extent_ += stride * (count - 1);
    }
  }

  bool repeats() const {
    if (nested_) return false;
    std::vector<bool> seen(extent_);
    return any_byte([&](std::int64_t at) {
      const bool again = seen[at - low_];
      seen[at - low_] = true;
      return again;
    });
  }

  bool meets(const Footprint& other) const {
    const std::int64_t low = std::max(low_, other.low_);
    const std::int64_t high = std::min(low_ + extent_, other.low_ + other.extent_);
    if (low >= high) return false;
    std::vector<bool> ours(high - low);
    any_byte([&](std::int64_t at) {
      if (at >= low && at < high) ours[at - low] = true;
      return false;
    });
    return other.any_byte([&](std::int64_t at) { return at >= low && at < high && ours[at - low]; });
  }

 private:
  template <class Test>
  bool any_byte(const Test& test) const {
    return any_byte(test, low_, steps_.size());
  }

  template <class Test>
  bool any_byte(const Test& test, std::int64_t start, std::size_t axes) const {
    const auto [stride, count] = axes == 0 ? Step(1, run_) : steps_[axes - 1];
    for (std::int64_t i = 0; i < count; ++i) {
      if (axes == 0 ? test(start + i) : any_byte(test, start + i * stride, axes - 1)) return true;
    }
    return false;
  }

  using Step = std::pair<std::int64_t, std::int64_t>;  // a stride and its count

  std::int64_t low_;
  std::int64_t run_;  // the bytes of an element, or 0 if there is none
  std::int64_t extent_ = 0;
  std::vector<Step> steps_;
  bool nested_ = true;  // each stride steps over all that the smaller ones reach
};

}  // namespace

void check_disjoint(std::string_view op, std::span<const OutputMemory> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Footprint footprint(outputs[i]);
    if (footprint.repeats()) {
      throw Error(fmt::format("{}: the memory given for {} overlaps itself, as with a stride of 0", op,
                              outputs[i].name));
    }
    for (const OutputMemory& earlier : outputs.first(i)) {
      if (!footprint.meets(Footprint(earlier))) continue;
      throw Error(
          fmt::format("{}: the memory given for {} overlaps that for {}", op, outputs[i].name, earlier.name));
    }
  }
}

}  // namespace npuref
