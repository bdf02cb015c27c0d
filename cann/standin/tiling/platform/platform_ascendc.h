#pragma once

#include "platform/platform_infos_def.h"

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class SocVersion {
  ASCEND910,
  ASCEND910B,
  ASCEND310P,
  ASCEND310B,
  ASCEND950,
  ASCEND910_95 = ASCEND950,
  ASCEND910_93,
  ASCEND910_55,
  KIRINX90,
  KIRIN9030,
  RESERVED_VERSION
};

// Of the platform, only the chip's name is modelled.
class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* /*platform*/) {}
  SocVersion GetSocVersion() const;
  NpuArch GetCurNpuArch() const;
  uint32_t GetCoreNum() const;
  uint32_t GetCoreNumAic() const;
  uint32_t GetCoreNumAiv() const;
  uint32_t GetLibApiWorkSpaceSize() const;
  void GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const;
};

class PlatformAscendCManager {
 public:
  static PlatformAscendC* GetInstance();
};

}  // namespace platform_ascendc
