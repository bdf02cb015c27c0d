#pragma once

#include "register/op_def.h"

namespace npuref::cann {

// Definitions are built once every file's own constants exist.
int defer_definition(void (*build)());

}  // namespace npuref::cann

#define OP_ADD(Type, ...)                                        \
  [[maybe_unused]] static const int NPUREF_UNIQUE(npuref_def_) = \
      ::npuref::cann::defer_definition([] { const Type definition(#Type); })
