#pragma once

#include "graph/ge_error_codes.h"
#include "npuref_enums.h"

namespace ge {

constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;
extern const std::vector<int64_t> UNKNOWN_SHAPE;
extern const std::vector<int64_t> UNKNOWN_RANK;

// The fixed underlying types keep UBSan quiet when an attribute's number is cast before it is checked.
enum DataType : int32_t {
#define NPUREF_ENUMERATOR(name, number, bits) name = (number),
  NPUREF_CANN_DTYPES(NPUREF_ENUMERATOR)
#undef NPUREF_ENUMERATOR
      DT_MAX
};

enum Format : int32_t {
#define NPUREF_ENUMERATOR(name) name,
  NPUREF_CANN_FORMATS(NPUREF_ENUMERATOR)
#undef NPUREF_ENUMERATOR
      FORMAT_MAX = 0xff
};

constexpr int32_t kDataTypeSizeBitOffset = 1000;

// Bytes in an element; kDataTypeSizeBitOffset plus the bits for a type narrower than a byte; -1 if unsized.
int GetSizeByDataType(DataType dtype);
int64_t GetSizeInBytes(int64_t elements, DataType dtype);

inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }
inline int32_t GetSubFormat(int32_t format) { return (format >> 8) & 0xffff; }
inline bool HasSubFormat(int32_t format) { return GetSubFormat(format) > 0; }

}  // namespace ge
