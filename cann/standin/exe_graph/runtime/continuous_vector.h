#pragma once

#include "graph/types.h"

namespace gert {

// The elements follow the object, in an allocation that ends where they do.
class ContinuousVector {
 public:
  explicit ContinuousVector(size_t size = 0) : size_(size) {}
  size_t GetSize() const { return size_; }
  size_t GetCapacity() const { return size_; }
  const void* GetData() const { return this + 1; }
  void* MutableData() { return this + 1; }

 private:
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
