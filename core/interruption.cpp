#include "npuref/core/interruption.h"

#include <chrono>
#include <utility>

namespace npuref {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kInterval(100);

thread_local Interruptible::Check current = nullptr;
thread_local Clock::time_point due;

}  // namespace

Interruptible::Interruptible(Check check) : outer_(std::exchange(current, check)) {
  if (outer_ == nullptr) due = Clock::now() + kInterval;
}

Interruptible::~Interruptible() { current = outer_; }

void Interruptible::poll() {
  if (current == nullptr || Clock::now() < due) return;
  due = Clock::now() + kInterval;
  current();
}

}  // namespace npuref
