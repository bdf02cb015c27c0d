#pragma once

using UINT32 = unsigned int;
using KernelStatus = UINT32;
