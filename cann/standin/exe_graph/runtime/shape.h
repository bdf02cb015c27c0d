#pragma once

#include "graph/types.h"
#include "utils/extern_math_util.h"

namespace gert {

// A rank and 25 slots. The bodies are in the host, which notes reads past the rank and writes to outputs.
struct Shape {
 public:
  static constexpr size_t kMaxDimNum = 25;
  static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

  Shape();
  Shape(const std::initializer_list<int64_t>& dims);
  Shape(const Shape& other);
  Shape& operator=(const Shape& other);

  bool operator==(const Shape& other) const;
  bool operator!=(const Shape& other) const;
  const int64_t& operator[](size_t index) const;
  int64_t& operator[](size_t index);

  size_t GetDimNum() const;
  int64_t GetDim(size_t index) const;
  int64_t GetShapeSize() const;
  bool IsScalar() const;
  void SetDimNum(size_t rank);
  void SetDim(size_t index, int64_t value);
  void SetScalar();
  Shape& AppendDim(int64_t value);

 private:
  friend struct NpurefShapeAccess;
  size_t rank_;
  int64_t slots_[kMaxDimNum];
};

}  // namespace gert
