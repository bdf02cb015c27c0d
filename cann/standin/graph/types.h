#pragma once

#include "graph/error_codes.h"
#include "npuref_enums.h"

namespace ge {

using vector_bit_t = std::vector<bool>;

constexpr int64_t SHAPE_RANGE_LOWER_LIMIT = 0;
constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;
extern const std::vector<int64_t> UNKNOWN_SHAPE;
extern const std::vector<int64_t> UNKNOWN_RANK;
extern const std::vector<int64_t> DUMMY_SHAPE;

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
constexpr uint32_t kBitNumOfOneByte = 8;
constexpr uint32_t kBitThreeBytes = 24;

enum UnknowShapeOpType { DEPEND_IN_SHAPE = 1, DEPEND_CONST_VALUE, DEPEND_SHAPE_RANGE, DEPEND_COMPUTE };
enum DeviceType { NPU, CPU };
enum Placement { kPlacementHost, kPlacementDevice, kPlacementEnd };

struct StringHead {
  int64_t addr;
  int64_t len;
};

struct TensorDescInfo {
  Format format_ = FORMAT_RESERVED;
  DataType dataType_ = DT_UNDEFINED;
};

// Bytes in an element; kDataTypeSizeBitOffset plus the bits for a type narrower than a byte; -1 if unsized.
int GetSizeByDataType(DataType dtype);
int64_t GetSizeInBytes(int64_t elements, DataType dtype);

const char* GetFormatName(Format format);

// A format's number holds the primary format in 8 bits, a subformat in 16, and 1 + log2(C0) in 4.
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }
inline int32_t GetSubFormat(int32_t format) { return (format >> 8) & 0xffff; }
inline bool HasSubFormat(int32_t format) { return GetSubFormat(format) > 0; }
inline int32_t GetC0Format(int32_t format) { return (format >> 24) & 0xf; }
inline bool HasC0Format(int32_t format) { return GetC0Format(format) > 0; }
inline int64_t GetC0Value(int32_t format) {
  return HasC0Format(format) ? 1 << (GetC0Format(format) - 1) : -1;
}
inline int32_t GetFormatFromSub(int32_t primary, int32_t sub) {
  return (primary & 0xff) | (sub & 0xffff) << 8;
}
inline int32_t GetFormatFromC0(int32_t format, int32_t c0) { return (format & 0xffffff) | (c0 & 0xf) << 24; }
inline int32_t GetFormatFromSubAndC0(int32_t primary, int32_t sub, int32_t c0) {
  return GetFormatFromC0(GetFormatFromSub(primary, sub), c0);
}

}  // namespace ge
