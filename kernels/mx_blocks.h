#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "npuref/kernels/mx_encode.h"

// Where blocks lie in x, and where their scales go.
namespace npuref::kernels {

// Walks blocks in memory order.
class BlockCursor {
 public:
  BlockCursor(const MxEncoding& job, std::int64_t block)
      : blocks_(job.blocks),
        inner_(job.inner),
        full_size_(job.blocksize * job.inner),
        last_size_(job.first_element(job.blocks) - job.first_element(job.blocks - 1)),
        index_(block % job.blocks),
        first_(job.first_element(block)),
        pair_(job.scales + (block / job.blocks * ((job.blocks + 1) / 2) + index_ / 2) * 2 * job.inner) {}

  Range elements() const { return {first_, first_ + (is_last() ? last_size_ : full_size_)}; }

  void store_scales(Range columns, const std::uint8_t* codes) const {
    std::uint8_t* const to = pair_ + 2 * columns.begin + (index_ & 1);
    for (std::int64_t i = 0; i < columns.size(); ++i) to[2 * i] = codes[i];
    if (!is_last() || (index_ & 1) != 0) return;
    for (std::int64_t i = 0; i < columns.size(); ++i) to[2 * i + 1] = 0;
  }

  void advance() {
    first_ = elements().end;
    index_ = is_last() ? 0 : index_ + 1;
    if ((index_ & 1) == 0) pair_ += 2 * inner_;
  }

 private:
  bool is_last() const { return index_ + 1 == blocks_; }

  std::int64_t blocks_;
  std::int64_t inner_;
  std::int64_t full_size_;
  std::int64_t last_size_;
  std::int64_t index_;
  std::int64_t first_;
  std::uint8_t* pair_;
};

inline constexpr std::int64_t kSmallBlock = 32;
inline constexpr std::int64_t kBatchBlocks = 64;

// Consecutive blocks of the last axis. The i-th is the elements from first + starts[i] to first + starts[i +
// 1].
struct SmallBatch {
  std::int64_t block;
  std::int64_t count;
  std::int64_t first;
  const std::int64_t* starts;

  bool is_whole_pairs() const { return count % 2 == 0 && starts[count] == count * kSmallBlock; }
};

// Cuts a range of blocks into batches, of which the latest two are valid.
class SmallBatches {
 public:
  SmallBatches(const MxEncoding& job, Range blocks)
      : job_(job),
        is_regular_(job.length % (2 * job.blocksize) == 0),
        blocks_(blocks),
        next_cursor_(job, blocks.begin),
        scale_cursor_(next_cursor_) {
    for (std::int64_t i = 0; i <= kBatchBlocks; ++i) starts_[0][i] = i * job.blocksize;
  }

  // Empty when none are left.
  SmallBatch next() {
    const std::int64_t block = blocks_.begin;
    const std::int64_t count = std::min(kBatchBlocks, blocks_.size());
    blocks_.begin += count;
    if (is_regular_) return {block, count, block * job_.blocksize, starts_[0]};
    BlockCursor cursor = next_cursor_;
    const std::int64_t first = cursor.elements().begin;
    side_ ^= 1;
    std::int64_t* const starts = starts_[side_];
    starts[0] = 0;
    for (std::int64_t i = 1; i <= count; ++i, cursor.advance()) starts[i] = cursor.elements().end - first;
    next_cursor_ = cursor;
    return {block, count, first, starts};
  }

  // For each batch in turn.
  void store_scales(const SmallBatch& batch, const std::uint8_t* codes) {
    if (is_regular_) {
      std::memcpy(job_.scales + batch.block, codes, batch.count);
      return;
    }
    BlockCursor cursor = scale_cursor_;
    for (std::int64_t i = 0; i < batch.count; ++i, cursor.advance()) cursor.store_scales({0, 1}, codes + i);
    scale_cursor_ = cursor;
  }

 private:
  const MxEncoding& job_;
  bool is_regular_;  // every row is a whole number of pairs of blocks
  Range blocks_;
  BlockCursor next_cursor_;
  BlockCursor scale_cursor_;
  std::int64_t starts_[2][kBatchBlocks + 1];
  int side_ = 0;
};

}  // namespace npuref::kernels
