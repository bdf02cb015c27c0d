#pragma once

#include "exe_graph/runtime/shape.h"

namespace gert {

// Where dims of 1 are inserted to bring a shape up to its format's rank: "1001" makes [3, 4] into [1, 3, 4,
// 1].
class ExpandDimsType {
 public:
  using AxisIndex = uint64_t;
  static constexpr size_t kMaxExpandSize = 56;

  ExpandDimsType() = default;
  explicit ExpandDimsType(const char* pattern);
  explicit ExpandDimsType(int64_t packed);

  bool operator==(const ExpandDimsType& other) const { return size_ == other.size_ && ones_ == other.ones_; }
  AxisIndex GetFullSize() const { return size_; }
  void SetExpandIndex(AxisIndex index) { ones_ |= uint64_t{1} << index; }
  bool IsExpandIndex(AxisIndex index) const { return (ones_ >> index & 1) != 0; }
  ge::graphStatus Expand(const Shape& shape, Shape& expanded) const;
  ge::graphStatus Expand(Shape& shape) const;

 private:
  uint64_t size_ = 0;
  uint64_t ones_ = 0;
};

}  // namespace gert
