// npuref's CPU version of CANN's runtime interface. docs/aclnn.md says how it differs from a device.
#pragma once

#include "acl/acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif

// Reads the chip from the environment variable NPUREF_SOC. The file is not read.
ACL_FUNC_VISIBILITY aclError aclInit(const char* configPath);
ACL_FUNC_VISIBILITY aclError aclFinalize(void);

// Why this thread's last failed call failed, or null. Reading the message clears it. The text is valid until
// the thread's next call.
ACL_FUNC_VISIBILITY const char* aclGetRecentErrMsg(void);

#ifdef __cplusplus
}
#endif
