#pragma once

#include "graph/error_codes.h"

namespace gert {

using TensorAddress = void*;
using ConstTensorAddress = void* const;
using ConstTensorAddressPtr = const void*;

enum TensorPlacement : int32_t { kOnDeviceHbm, kOnHost, kFollowing, kOnDeviceP2p, kTensorPlacementEnd };
enum TensorOperateType : int32_t { kGetTensorAddress, kFreeTensor, kPlusShareCount, kTensorOperateType };
using TensorAddrManager = ge::graphStatus (*)(TensorAddress, TensorOperateType, void**);

struct TensorPlacementUtils {
  static bool IsOnDeviceHbm(TensorPlacement where) { return where == kOnDeviceHbm; }
  static bool IsOnDeviceP2p(TensorPlacement where) { return where == kOnDeviceP2p; }
  static bool IsOnHostFollowing(TensorPlacement where) { return where == kFollowing; }
  static bool IsOnHostNotFollowing(TensorPlacement where) { return where == kOnHost; }
  static bool IsOnDevice(TensorPlacement where) { return IsOnDeviceHbm(where) || IsOnDeviceP2p(where); }
  static bool IsOnHost(TensorPlacement where) { return where == kOnHost || where == kFollowing; }
};

// A shape function's inputs never own their data, so there is no manager here.
class TensorData {
 public:
  explicit TensorData(TensorAddress address = nullptr, TensorAddrManager /*manager*/ = nullptr,
                      size_t bytes = 0, TensorPlacement placement = kTensorPlacementEnd)
      : address_(address), bytes_(bytes), placement_(placement) {}

  // Null unless the input is a declared data dependency and constant.
  TensorAddress GetAddr() const;
  size_t GetSize() const { return bytes_; }
  TensorPlacement GetPlacement() const { return placement_; }
  void SetSize(size_t bytes) { bytes_ = bytes; }
  void SetPlacement(TensorPlacement placement) { placement_ = placement; }
  ge::graphStatus SetAddr(ConstTensorAddressPtr address, TensorAddrManager /*manager*/) {
    address_ = const_cast<TensorAddress>(address);
    return ge::GRAPH_SUCCESS;
  }

 private:
  TensorAddress address_;
  size_t bytes_;
  TensorPlacement placement_;
};

}  // namespace gert
