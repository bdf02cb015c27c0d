#pragma once

#include "exe_graph/runtime/storage_format.h"
#include "exe_graph/runtime/storage_shape.h"

namespace gert {

using TensorAddress = void*;

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing, kOnDeviceP2p, kTensorPlacementEnd };

class Tensor {
 public:
  const StorageShape& GetShape() const { return shape_; }
  StorageShape& GetShape() { return shape_; }
  const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
  const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
  Shape& MutableOriginShape() { return shape_.MutableOriginShape(); }
  Shape& MutableStorageShape() { return shape_.MutableStorageShape(); }
  int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }

  const StorageFormat& GetFormat() const { return format_; }
  StorageFormat& MutableFormat() { return format_; }
  ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }
  ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }
  ge::DataType GetDataType() const { return dtype_; }
  void SetDataType(ge::DataType dtype) { dtype_ = dtype; }
  TensorPlacement GetPlacement() const { return kOnHost; }

  // Null unless the input is a declared data dependency and constant.
  const void* GetAddr() const;
  void* GetAddr();
  size_t GetSize() const { return bytes_; }
  template <typename T>
  const T* GetData() const {
    return static_cast<const T*>(GetAddr());
  }
  template <typename T>
  T* GetData() {
    return static_cast<T*>(GetAddr());
  }

 private:
  friend struct NpurefTensorAccess;
  StorageShape shape_;  // First: shape functions cast between a tensor and its shape.
  StorageFormat format_;
  ge::DataType dtype_ = ge::DT_UNDEFINED;
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace gert
