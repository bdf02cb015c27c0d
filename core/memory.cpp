#include "npuref/core/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <vector>

#include "npuref/core/error.h"
#include "npuref/core/shape.h"

namespace npuref {
namespace {

constexpr std::int64_t kHugePage = 2 << 20;

std::int64_t machine_memory() {
  static const std::int64_t kBytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return kBytes;
}

Error too_large(std::int64_t size) {
  return Error{fmt::format("cannot allocate {} bytes; this machine has {}", size, machine_memory())};
}

struct Block {
  void* memory;
  std::int64_t size;
};

// Never waits for its lock, which a forked child may find held for ever.
class SpareBlocks {
 public:
  SpareBlocks() { blocks_.reserve(kMostBlocks + 1); }

  // The latest block that is large enough and wastes little.
  std::optional<Block> take(std::int64_t size) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return std::nullopt;
    const auto found = std::find_if(blocks_.begin(), blocks_.end(), [&](const Block& block) {
      return block.size >= size && block.size - size <= std::max(size / 2, kHugePage);
    });
    if (found == blocks_.end()) {
      keep_within(kBytesBesideNewBlock);
      return std::nullopt;
    }
    const Block block = *found;
    blocks_.erase(found);
    return block;
  }

  void give(Block block) {
    const std::int64_t limit = std::min(kMostBytes, machine_memory() / 16);
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || block.size > limit) return std::free(block.memory);
    blocks_.insert(blocks_.begin(), block);
    keep_within(limit);
  }

 private:
  static constexpr std::size_t kMostBlocks = 16;
  static constexpr std::int64_t kMostBytes = 1 << 30;
  // So that spare blocks add little to a program's peak memory.
  static constexpr std::int64_t kBytesBesideNewBlock = 256 << 20;

  void keep_within(std::int64_t bytes) {
    std::size_t kept = 0;
    for (const Block block : blocks_) {
      if (kept < kMostBlocks && block.size <= bytes) {
        bytes -= block.size;
        blocks_[kept++] = block;
      } else {
        std::free(block.memory);
      }
    }
    blocks_.resize(kept);
  }

  std::mutex mutex_;
  std::vector<Block> blocks_;  // the latest first
};

// Never destroyed, as tensors may outlive other statics.
SpareBlocks& spare_blocks() {
  static auto* const blocks = new SpareBlocks;
  return *blocks;
}

// Huge pages make the first touch several times cheaper.
std::shared_ptr<void> allocate_huge_pages(std::int64_t size) {
  std::optional<Block> block = spare_blocks().take(size);
  if (!block) {
    block = {nullptr, ceil_div(size, kHugePage) * kHugePage};
    if (posix_memalign(&block->memory, kHugePage, block->size) != 0) throw too_large(size);
    madvise(block->memory, block->size, MADV_HUGEPAGE);
  }
  return {block->memory, [block = *block](void* /*memory*/) { spare_blocks().give(block); }};
}

}  // namespace

std::shared_ptr<void> allocate_bytes(std::int64_t size) {
  if (size > machine_memory()) throw too_large(size);
  if (size >= kHugePage) return allocate_huge_pages(size);
  void* memory = nullptr;
  if (posix_memalign(&memory, 64, std::max<std::int64_t>(size, 1)) != 0) throw too_large(size);
  return {memory, std::free};
}

}  // namespace npuref
