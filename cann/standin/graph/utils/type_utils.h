#pragma once

#include "graph/ascend_string.h"

namespace ge {

class TypeUtils {
 public:
  static std::string DataTypeToSerialString(DataType dtype);
  static std::string FormatToSerialString(Format format);
  static AscendString DataTypeToAscendString(DataType dtype);
  static AscendString FormatToAscendString(Format format);
  static DataType SerialStringToDataType(const std::string& name);
  static Format SerialStringToFormat(const std::string& name);
  static Format DataFormatToFormat(const std::string& name);
  static DataType AscendStringToDataType(const AscendString& name);
  static Format AscendStringToFormat(const AscendString& name);
  static Format DataFormatToFormat(const AscendString& name);
  static Format DataFormatToFormat(const char* name) { return DataFormatToFormat(std::string(name)); }
  static bool GetDataTypeLength(DataType dtype, uint32_t& length);
};

}  // namespace ge
