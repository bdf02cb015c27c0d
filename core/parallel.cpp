#include "npuref/core/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <string>

#include "npuref/core/error.h"
#include "npuref/core/float_environment.h"
#include "npuref/core/interruption.h"
#include "npuref/core/shape.h"

namespace npuref {
namespace {

constexpr int kMaxThreads = 4096;

std::atomic<int> requested_threads = 0;
std::atomic<bool> in_forked_child = false;

// Registered at load, as another library's parallel region before a fork is just as fatal as ours.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });

}  // namespace

void set_num_threads(int count) {
  if (count < 0 || count > kMaxThreads) {
    throw Error("the thread count is " + std::to_string(count) + "; it must be from 0 (the default) to " +
                std::to_string(kMaxThreads));
  }
  requested_threads = count;
}

int num_threads() {
  if (in_forked_child || omp_in_parallel() != 0) return 1;
  const int requested = requested_threads;
  return requested > 0 ? requested : omp_get_max_threads();
}

void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& body) {
  grain = std::max<std::int64_t>(grain, 1);
  const std::int64_t ranges = ceil_div(count, grain);
  const auto run = [&](std::int64_t range) {
    Interruptible::poll();
    const StandardFloats standard_floats;
    body(range * grain, range * grain + std::min(grain, count - range * grain));
  };
  const int threads = ranges > 1 ? static_cast<int>(std::min<std::int64_t>(num_threads(), ranges)) : 1;
  if (threads == 1) {
    for (std::int64_t range = 0; range < ranges; ++range) run(range);
    return;
  }

  std::atomic<bool> failed = false;
  std::exception_ptr failure;
#pragma omp parallel for schedule(guided) num_threads(threads)
  for (std::int64_t range = 0; range < ranges; ++range) {
    try {
      if (!failed) run(range);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace npuref
