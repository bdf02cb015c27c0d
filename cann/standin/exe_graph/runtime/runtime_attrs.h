#pragma once

#include "exe_graph/runtime/continuous_vector.h"
#include "exe_graph/runtime/tensor.h"

namespace gert {

// Attributes by position. Every getter casts the same bytes, and gives null past the last attribute.
class RuntimeAttrs {
 public:
  size_t GetAttrNum() const;
  template <typename T>
  const T* GetAttrPointer(size_t index) const {
    return static_cast<const T*>(bytes(index));
  }
  const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
  const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
  const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
  const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
  const Tensor* GetTensor(size_t index) const { return GetAttrPointer<Tensor>(index); }
  const TypedContinuousVector<int64_t>* GetListInt(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
  }
  const TypedContinuousVector<float>* GetListFloat(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<float>>(index);
  }
  const ContinuousVectorVector* GetListListInt(size_t index) const {
    return GetAttrPointer<ContinuousVectorVector>(index);
  }
  const ContinuousVectorVector* GetListListFloat(size_t index) const { return GetListListInt(index); }

 private:
  const void* bytes(size_t index) const;
};

}  // namespace gert
