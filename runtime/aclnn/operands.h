#pragma once

#include <vector>

#include "aclnn/acl_meta.h"
#include "npuref/runtime/aclnn/tensor_view.h"

namespace npuref::aclnn {

struct IntArray {
  static constexpr std::string_view kStale = "has been destroyed";
  Tensor values;
};

struct TensorList {
  static constexpr std::string_view kStale = IntArray::kStale;
  std::vector<const aclTensor*> handles;
  std::vector<std::shared_ptr<TensorView>> members;  // null where the handle is
};

}  // namespace npuref::aclnn
