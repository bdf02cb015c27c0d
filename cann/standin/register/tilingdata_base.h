// Tiling data is never filled in; its structures only have to compile.
#pragma once

#include "exe_graph/runtime/tiling_context.h"

// clang-format off
#define BEGIN_TILING_DATA_DEF(Name)               \
  class Name {                                    \
   public:                                        \
    size_t GetDataSize() const { return 0; }      \
    void SaveToBuffer(void*, size_t) {}
#define END_TILING_DATA_DEF }
// clang-format on

#define TILING_DATA_FIELD_DEF(Type, name)       \
  void set_##name(Type value) { name = value; } \
  Type get_##name() const { return name; }      \
  Type name{};
#define TILING_DATA_FIELD_DEF_ARR(Type, count, name) \
  void set_##name(const Type*) {}                    \
  Type* get_##name() { return name; }                \
  Type name[count]{};
#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) Type name;
#define REGISTER_TILING_DATA_CLASS(type, Name)
