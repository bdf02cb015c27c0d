#include "npuref/core/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "npuref/core/error.h"

namespace npuref {

namespace {

constexpr std::int64_t kHugePage = 2 << 20;

}  // namespace

void prefer_huge_pages(void* memory, std::int64_t size) {
  if (size < 2 * kHugePage) return;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % kHugePage;
  madvise(static_cast<char*>(memory) + skipped, size - skipped, MADV_HUGEPAGE);
}

std::shared_ptr<void> allocate_bytes(std::int64_t size) {
  static const std::int64_t machine_memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const bool huge = size >= 2 * kHugePage;
  void* memory = nullptr;
  if (size > machine_memory ||
      posix_memalign(&memory, huge ? kHugePage : 64, std::max<std::int64_t>(size, 1))) {
    throw Error(fmt::format("cannot allocate {} bytes; this machine has {}", size, machine_memory));
  }
  prefer_huge_pages(memory, size);
  return {memory, std::free};
}

}  // namespace npuref
