// CANN ships this header of bounds-checked C functions, and aclnn programs include it.
#pragma once

#include <errno.h>
#include <string.h>

typedef int errno_t;
#define EOK 0

static inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t count) {
  if (!to || !from) return EINVAL;
  if (count > room) return ERANGE;
  memmove(to, from, count);
  return EOK;
}

static inline errno_t memset_s(void* to, size_t room, int value, size_t count) {
  if (!to) return EINVAL;
  if (count > room) return ERANGE;
  memset(to, value, count);
  return EOK;
}
