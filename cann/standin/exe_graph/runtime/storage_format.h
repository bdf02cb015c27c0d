#pragma once

#include "exe_graph/runtime/expand_dims_type.h"

namespace gert {

struct StorageFormat {
 public:
  StorageFormat() = default;
  StorageFormat(ge::Format origin, ge::Format storage, const ExpandDimsType& expand)
      : origin_(origin), storage_(storage), expand_(expand) {}

  ExpandDimsType GetExpandDimsType() const { return expand_; }
  ExpandDimsType& MutableExpandDimsType() { return expand_; }
  void SetExpandDimsType(const ExpandDimsType& expand) { expand_ = expand; }
  ge::Format GetOriginFormat() const { return origin_; }
  ge::Format GetStorageFormat() const { return storage_; }
  void SetOriginFormat(ge::Format format) { origin_ = format; }
  void SetStorageFormat(ge::Format format) { storage_ = format; }

  bool operator==(const StorageFormat& other) const {
    return origin_ == other.origin_ && storage_ == other.storage_ && expand_ == other.expand_;
  }
  bool operator!=(const StorageFormat& other) const { return !(*this == other); }

 private:
  ge::Format origin_ = ge::FORMAT_ND;
  ge::Format storage_ = ge::FORMAT_ND;
  ExpandDimsType expand_;
};

}  // namespace gert
