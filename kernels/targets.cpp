#include "npuref/kernels/targets.h"

#include "npuref/kernels/dispatch.h"

#include <hwy/targets.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "npuref/core/error.h"
#include "npuref/core/signature.h"

namespace npuref::kernels {
namespace {

struct Targets {
  std::vector<std::string_view> names;
  std::vector<std::size_t> slots;
};

Targets detect_targets() {
  constexpr std::array<std::int64_t, 3> kSlots = {HWY_AVX3, HWY_AVX2, HWY_STATIC_TARGET};
  std::int64_t usable = HWY_ARCH_X86 ? hwy::SupportedTargets() & HWY_TARGETS : HWY_STATIC_TARGET;
  const char* const widest = std::getenv("NPUREF_VECTOR_TARGET");
  std::string passed_over;
  Targets found;
  for (std::size_t slot = 0; slot < kSlots.size(); ++slot) {
    if ((usable & kSlots[slot]) == 0) continue;
    usable &= ~kSlots[slot];
    if (found.slots.empty() && widest != nullptr && *widest != 0 &&
        !same_name(widest, hwy::TargetName(kSlots[slot]))) {
      passed_over += std::string(" ") + hwy::TargetName(kSlots[slot]);
      continue;
    }
    found.names.emplace_back(hwy::TargetName(kSlots[slot]));
    found.slots.push_back(slot);
  }
  if (found.slots.empty() && !passed_over.empty())
    throw Error(std::string("NPUREF_VECTOR_TARGET is '") + widest + "'; this CPU has" + passed_over);
  if (found.slots.empty()) {
    throw Error(std::string("the kernels need a CPU with ") + hwy::TargetName(HWY_STATIC_TARGET) +
                "; use the reference back end");
  }
  return found;
}

const Targets& targets() {
  static const Targets kTargets = detect_targets();
  return kTargets;
}

thread_local std::size_t chosen = 0;

}  // namespace

std::span<const std::string_view> vector_targets() { return targets().names; }

std::size_t target_slot() { return targets().slots[chosen]; }

ScopedTarget::ScopedTarget(std::size_t index) : previous_(chosen) {
  if (index >= targets().slots.size()) {
    throw Error("there is no vector target " + std::to_string(index) + "; this CPU has " +
                std::to_string(targets().slots.size()));
  }
  chosen = index;
}

ScopedTarget::~ScopedTarget() { chosen = previous_; }

}  // namespace npuref::kernels
