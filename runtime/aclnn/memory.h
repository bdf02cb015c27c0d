#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

namespace npuref::aclnn {

// The record of a block from aclrtMalloc or aclrtMallocHost. It may outlive the block.
struct Allocation {
  std::uintptr_t begin = 0;
  std::uint64_t size = 0;
  bool on_host = false;
  std::atomic<bool> freed = false;

  // Throws Error, naming `what`, unless the bytes lie in this block.
  void check_holds(std::string_view what, std::uintptr_t first, std::uint64_t bytes) const;
};

// The block that holds the address, or null.
std::shared_ptr<const Allocation> find_allocation(std::uintptr_t address);

inline std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace npuref::aclnn
