#pragma once

#include "exe_graph/runtime/storage_format.h"
#include "exe_graph/runtime/storage_shape.h"
#include "exe_graph/runtime/tensor_data.h"

namespace gert {

enum TensorVersion : uint8_t { kTensorV1, kTensorV2 };

class Tensor {
 public:
  Tensor() = default;
  Tensor(const StorageShape& shape, const StorageFormat& format, ge::DataType dtype)
      : shape_(shape), format_(format), dtype_(dtype) {}
  Tensor(const StorageShape& shape, const StorageFormat& format, TensorPlacement placement,
         ge::DataType dtype, TensorAddress address, TensorAddrManager manager = nullptr)
      : shape_(shape),
        format_(format),
        dtype_(dtype),
        data_(address, manager, static_cast<size_t>(ge::GetSizeInBytes(GetShapeSize(), dtype)), placement) {}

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
  void SetOriginFormat(ge::Format format) { format_.SetOriginFormat(format); }
  void SetStorageFormat(ge::Format format) { format_.SetStorageFormat(format); }
  ExpandDimsType GetExpandDimsType() const { return format_.GetExpandDimsType(); }
  void SetExpandDimsType(const ExpandDimsType& expand) { format_.SetExpandDimsType(expand); }
  TensorVersion GetVersion() const { return kTensorV1; }

  const TensorData& GetTensorData() const { return data_; }
  TensorData& MutableTensorData() { return data_; }
  void SetData(TensorData&& data) { data_ = data; }
  TensorPlacement GetPlacement() const { return data_.GetPlacement(); }
  void SetPlacement(TensorPlacement placement) { data_.SetPlacement(placement); }
  const void* GetAddr() const { return data_.GetAddr(); }
  void* GetAddr() { return data_.GetAddr(); }
  size_t GetSize() const { return data_.GetSize(); }
  void SetSize(size_t bytes) { data_.SetSize(bytes); }
  template <typename T>
  const T* GetData() const {
    return static_cast<const T*>(GetAddr());
  }
  template <typename T>
  T* GetData() {
    return static_cast<T*>(GetAddr());
  }

 private:
  StorageShape shape_;  // First: shape functions cast between a tensor and its shape.
  StorageFormat format_;
  ge::DataType dtype_ = ge::DT_UNDEFINED;
  TensorData data_;
};

}  // namespace gert
