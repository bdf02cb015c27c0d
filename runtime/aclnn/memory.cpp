#include "npuref/runtime/aclnn/memory.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>

#include "npuref/core/memory.h"
#include "npuref/runtime/aclnn/device.h"
#include "npuref/runtime/aclnn/status.h"

namespace npuref::aclnn {
namespace {

struct Block {
  std::shared_ptr<Allocation> record;
  std::shared_ptr<void> memory;
};

struct Heap {
  std::mutex mutex;
  std::map<std::uintptr_t, Block, std::greater<>> blocks;
};

// Never destroyed, as a program's own statics may hold blocks.
Heap& heap() {
  static auto* const instance = new Heap;
  return *instance;
}

void allocate(void** result, std::size_t size, bool on_host) {
  *result = nullptr;
  if (size == 0) throw Refusal(ACL_ERROR_INVALID_PARAM, "size is 0; it must be positive");
  Block block{std::make_shared<Allocation>()};
  try {
    block.memory = allocate_bytes(std::min<std::size_t>(size, std::numeric_limits<std::int64_t>::max()));
  } catch (const Error& error) {
    throw Refusal(ACL_ERROR_RT_MEMORY_ALLOCATION, error.what());
  }
  block.record->begin = address_of(block.memory.get());
  block.record->size = size;
  block.record->on_host = on_host;
  const std::lock_guard lock(heap().mutex);
  heap().blocks.emplace(block.record->begin, block);
  *result = block.memory.get();
}

void release(const void* pointer, bool on_host) {
  const std::lock_guard lock(heap().mutex);
  const auto found = heap().blocks.find(address_of(pointer));
  if (found == heap().blocks.end() || found->second.record->on_host != on_host) {
    throw Error(fmt::format("{} did not come from {}, or has been freed", pointer,
                            on_host ? "aclrtMallocHost" : "aclrtMalloc"));
  }
  found->second.record->freed = true;
  heap().blocks.erase(found);
}

// Whether the memory is ours. That of the program cannot be checked.
bool check_range(std::string_view name, const void* pointer, std::size_t count) {
  const auto allocation = find_allocation(address_of(non_null(pointer, name)));
  if (allocation) allocation->check_holds(name, address_of(pointer), count);
  return allocation != nullptr;
}

void check_count(std::size_t count, std::string_view name, std::size_t most) {
  if (count > most) throw Error(fmt::format("count is {}; it must be at most {}, {}", count, name, most));
}

void copy(void* to, std::size_t room, const void* from, std::size_t count, aclrtMemcpyKind kind) {
  if (count == 0) return;
  const bool to_ours = check_range("dst", to, count);
  const bool from_ours = check_range("src", from, count);
  check_count(count, "destMax", room);
  // CANN goes by the pointers, so a kind that names the wrong direction is no fault.
  if (!to_ours && !from_ours && kind != ACL_MEMCPY_HOST_TO_HOST && kind != ACL_MEMCPY_DEFAULT) {
    throw Error("neither dst nor src lies in memory from aclrtMalloc; it may have been freed");
  }
  std::memmove(to, from, count);
}

void fill(void* to, std::size_t room, std::int32_t value, std::size_t count) {
  if (count == 0) return;
  if (!check_range("devPtr", to, count)) {
    throw Error("devPtr does not lie in memory from aclrtMalloc or aclrtMallocHost; it may have been freed");
  }
  check_count(count, "maxCount", room);
  std::memset(to, value, count);
}

}  // namespace

void Allocation::check_holds(std::string_view what, std::uintptr_t first, std::uint64_t bytes) const {
  const std::uint64_t start = first - begin;
  if (start <= size && bytes <= size - start) return;
  throw Error(fmt::format("{} needs {} bytes from byte {} of its allocation, which has only {}", what, bytes,
                          static_cast<std::int64_t>(start), size));
}

std::shared_ptr<const Allocation> find_allocation(std::uintptr_t address) {
  const std::lock_guard lock(heap().mutex);
  const auto below = heap().blocks.lower_bound(address);
  if (below == heap().blocks.end() || address - below->first >= below->second.record->size) return nullptr;
  return below->second.record;
}

}  // namespace npuref::aclnn

using namespace npuref::aclnn;

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return guarded(__func__, kRuntime, [&] { allocate(non_null(devPtr, "devPtr"), size, false); });
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  return guarded(__func__, kRuntime, [&] { allocate(non_null(hostPtr, "hostPtr"), size, true); });
}

aclError aclrtFree(void* devPtr) {
  return guarded(__func__, kRuntime, [&] { release(non_null(devPtr, "devPtr"), false); });
}

aclError aclrtFreeHost(void* hostPtr) {
  return guarded(__func__, kRuntime, [&] { release(non_null(hostPtr, "hostPtr"), true); });
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
  return guarded(__func__, kRuntime, [&] { copy(dst, destMax, src, count, kind); });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
  return guarded(__func__, kRuntime, [&] {
    check_stream(stream);
    copy(dst, destMax, src, count, kind);
  });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return guarded(__func__, kRuntime, [&] { fill(devPtr, maxCount, value, count); });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream) {
  return guarded(__func__, kRuntime, [&] {
    check_stream(stream);
    fill(devPtr, maxCount, value, count);
  });
}
