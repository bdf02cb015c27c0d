#pragma once

#include "platform/platform_infos_def.h"

namespace fe {

struct StrInfo {
  std::string short_soc_version;
};

struct PlatformInfo {
  StrInfo str_info;
  std::map<std::string, std::vector<std::string>> ai_core_intrinsic_dtype_map;
};

struct OptionalInfo {
  std::string soc_version;
};

class PlatformInfoManager {
 public:
  static PlatformInfoManager& Instance();
  static PlatformInfoManager& GeInstance() { return Instance(); }
  uint32_t InitializePlatformInfo() { return 0; }
  uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& platform, OptionalInfo& optional);
  uint32_t GetPlatformInfoWithOutSocVersion(PlatFormInfos& /*platform*/, OptionalInfos& /*optional*/) {
    return 0;
  }
};

}  // namespace fe
