#pragma once

#include "ge_common/api_error_codes.h"
#include "graph/types.h"
#include "securec.h"
#include "utils/extern_math_util.h"

namespace gert {

// The elements follow the object, in an allocation that ends where they do.
class ContinuousVector {
 public:
  explicit ContinuousVector(size_t size = 0) : capacity_(size), size_(size) {}

  template <typename T>
  static std::unique_ptr<uint8_t[]> Create(size_t capacity, size_t& bytes) {
    if (ge::MulOverflow(capacity, sizeof(T), bytes) ||
        ge::AddOverflow(bytes, sizeof(ContinuousVector), bytes))
      return nullptr;
    auto block = std::make_unique<uint8_t[]>(bytes);
    (new (block.get()) ContinuousVector)->Init(capacity);
    return block;
  }
  template <typename T>
  static std::unique_ptr<uint8_t[]> Create(size_t capacity) {
    size_t bytes = 0;
    return Create<T>(capacity, bytes);
  }
  void Init(size_t capacity) {
    capacity_ = capacity;
    size_ = 0;
  }
  ge::graphStatus SetSize(size_t size) {
    if (size > capacity_) return ge::GRAPH_PARAM_OUT_OF_RANGE;
    size_ = size;
    return ge::GRAPH_SUCCESS;
  }

  size_t GetSize() const { return size_; }
  size_t GetCapacity() const { return capacity_; }
  const void* GetData() const { return this + 1; }
  void* MutableData() { return this + 1; }

 private:
  size_t capacity_;
  size_t size_;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
 public:
  const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
  T* MutableData() { return static_cast<T*>(ContinuousVector::MutableData()); }
};

class ContinuousVectorVector {
 public:
  size_t GetSize() const { return rows_.GetSize(); }
  const ContinuousVector* Get(size_t index) const { return rows_.GetData()[index]; }

 private:
  TypedContinuousVector<const ContinuousVector*> rows_;
};

}  // namespace gert
