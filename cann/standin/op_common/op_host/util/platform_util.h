// Only tiling asks for these sizes, and it is never run.
#pragma once

#include "op_common/log/log.h"
#include "tiling/platform/platform_ascendc.h"

namespace Ops::Base {

uint32_t GetAivCoreNum(const gert::ExtendedKernelContext* context);
uint32_t GetAicCoreNum(const gert::ExtendedKernelContext* context);
uint32_t GetUbSize(const gert::ExtendedKernelContext* context);
uint32_t GetUbBlockSize(const gert::ExtendedKernelContext* context);
uint32_t GetVRegSize(const gert::ExtendedKernelContext* context);
uint32_t GetSimtMaxThreadNum(const gert::ExtendedKernelContext* context);
uint32_t GetSimtMaxDCacheSize(const gert::ExtendedKernelContext* context);
uint32_t GetCacheLineSize(const gert::ExtendedKernelContext* context);
uint32_t GetSectorCacheLineSize(const gert::ExtendedKernelContext* context);
uint32_t GetNddmaDcacheSize(const gert::ExtendedKernelContext* context);
uint32_t GetWorkspaceSize(const gert::ExtendedKernelContext* context);

}  // namespace Ops::Base
