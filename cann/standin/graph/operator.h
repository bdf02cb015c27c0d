// The graph API, as far as the callbacks in operator definitions mention it. npuref never calls those
// callbacks, so the members are only declared.
#pragma once

#include "graph/ascend_string.h"

namespace ge {

class Shape {
 public:
  Shape();
  explicit Shape(const std::vector<int64_t>& dims);
  size_t GetDimNum() const;
  int64_t GetDim(size_t index) const;
  graphStatus SetDim(size_t index, int64_t value);
  std::vector<int64_t> GetDims() const;
  int64_t GetShapeSize() const;
};

class TensorDesc {
 public:
  Shape GetShape() const;
  Shape GetOriginShape() const;
  Format GetFormat() const;
  Format GetOriginFormat() const;
  DataType GetDataType() const;
  void SetShape(const Shape& shape);
  void SetDataType(DataType dtype);
};

class Tensor {
 public:
  TensorDesc GetTensorDesc() const;
  const uint8_t* GetData() const;
  size_t GetSize() const;
};

class Operator {
 public:
  graphStatus GetName(AscendString& name) const;
  graphStatus GetOpType(AscendString& type) const;
  size_t GetInputsSize() const;
  size_t GetOutputsSize() const;
  TensorDesc GetInputDesc(uint32_t index) const;
  TensorDesc GetInputDesc(const std::string& name) const;
  TensorDesc GetInputDescByName(const char* name) const;
  TensorDesc GetDynamicInputDesc(const char* name, uint32_t index) const;
  TensorDesc GetOutputDesc(uint32_t index) const;
  TensorDesc GetOutputDesc(const std::string& name) const;
  TensorDesc GetOutputDescByName(const char* name) const;
  graphStatus GetInputConstData(const char* name, Tensor& data) const;
  template <typename Name, typename Value>
  graphStatus GetAttr(const Name& /*name*/, Value& /*value*/) const {
    return GRAPH_FAILED;
  }
};

}  // namespace ge
