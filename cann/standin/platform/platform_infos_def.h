#pragma once

#include "platform/soc_spec.h"

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

// Of the platform, only the chip's name is modelled.
class PlatFormInfos {
 public:
  bool GetPlatformRes(const std::string& label, const std::string& key, std::string& value);
  bool GetPlatformResWithLock(const std::string& label, const std::string& key, std::string& value);
  uint32_t GetCoreNum() const;
  uint32_t GetCoreNumByType(const std::string& type);
  void GetLocalMemSize(const LocalMemType& memory, uint64_t& bytes);
};

class OptionalInfos {
 public:
  std::string GetSocVersion();
};

}  // namespace fe
