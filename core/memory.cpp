#include "npuref/core/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "npuref/core/error.h"

namespace npuref {

std::shared_ptr<void> allocate_bytes(std::int64_t size) {
  constexpr std::int64_t kHugePage = 2 << 20;
  static const std::int64_t machine_memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  // Huge pages make the first touch of a large output several times cheaper.
  const bool huge = size >= 2 * kHugePage;
  void* memory = nullptr;
  if (size > machine_memory ||
      posix_memalign(&memory, huge ? kHugePage : 64, std::max<std::int64_t>(size, 1))) {
    throw Error(fmt::format("cannot allocate {} bytes; this machine has {}", size, machine_memory));
  }
  if (huge) madvise(memory, size, MADV_HUGEPAGE);
  return {memory, std::free};
}

}  // namespace npuref
