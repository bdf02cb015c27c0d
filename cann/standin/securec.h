// The bounds-checked C functions that shape functions use.
#pragma once

#include <cstdarg>
#include <cstddef>

using errno_t = int;
#ifndef EOK
#define EOK 0
#endif

errno_t memcpy_s(void* to, size_t room, const void* from, size_t count);
errno_t memmove_s(void* to, size_t room, const void* from, size_t count);
errno_t memset_s(void* to, size_t room, int value, size_t count);
errno_t strcpy_s(char* to, size_t room, const char* from);
errno_t strncpy_s(char* to, size_t room, const char* from, size_t count);
int vsnprintf_s(char* to, size_t room, size_t count, const char* format, va_list arguments);
int snprintf_s(char* to, size_t room, size_t count, const char* format, ...);
int sprintf_s(char* to, size_t room, const char* format, ...);
