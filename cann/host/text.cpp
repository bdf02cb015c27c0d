// Logging, the names and sizes of things, and the bounds-checked string functions.
#include <cerrno>
#include <cstdarg>
#include <stdexcept>

#include "host.h"
#include "op_common/log/log.h"
#include "securec.h"

namespace npuref::cann {
namespace {

constexpr size_t kMessageBytes = 320;

void record_error(const char* file, int line, const std::string& message) {
  begin_error();
  if (frame == nullptr || !frame->answer.message.empty()) return;
  frame->answer.file = file;
  frame->answer.line = line;
  frame->answer.message = message;
}

int bits_of(ge::DataType dtype) {
#define NPUREF_CASE(name, number, bits) \
  if (dtype == ge::name) return bits;
  NPUREF_CANN_DTYPES(NPUREF_CASE)
#undef NPUREF_CASE
  return 0;
}

// Null for a number that has no name.
const char* name_of(ge::Format format) {
#define NPUREF_NAME(name) #name,
  static const char* const kNames[] = {NPUREF_CANN_FORMATS(NPUREF_NAME)};
#undef NPUREF_NAME
  if (format < 0 || format > ge::FORMAT_END || format == ge::FORMAT_FRACTAL_ZZ) return nullptr;
  const bool lookup =
      format >= ge::FORMAT_HASHTABLE_LOOKUP_LOOKUPS && format <= ge::FORMAT_HASHTABLE_LOOKUP_HITS;
  const char* unsaid = lookup                                                 ? "FORMAT_HASHTABLE_"
                       : format == ge::FORMAT_FRACTAL_DECONV_SP_STRIDE8_TRANS ? "FORMAT_FRACTAL_"
                       : format == ge::FORMAT_RESERVED                        ? ""
                                                                              : "FORMAT_";
  return kNames[format] + std::strlen(unsaid);
}

}  // namespace

bool verbose_logging = false;

// The text is dropped, but formatting it shows a format that does not fit its arguments.
void log_verbose(const char* format, ...) {
  char message[kMessageBytes];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
}

void begin_error() { trace->refusing = true; }

void log_error(const char* file, int line, const char* format, ...) {
  char message[kMessageBytes];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  record_error(file, line, message);
}

void log_invalid(const char* file, int line, const char* what, std::initializer_list<LogText> parts) {
  for (const LogText& part : parts) {
    if (part.is_null) throw std::logic_error("a log macro makes a std::string from a null pointer");
  }
  std::string message = std::string("invalid ") + what;
  for (const LogText* part = parts.begin() + 1; part < parts.end(); ++part) {  // The first is who speaks.
    message.append(": ").append(part->text != nullptr ? part->text : std::to_string(part->number));
  }
  record_error(file, line, message.substr(0, kMessageBytes));
}

}  // namespace npuref::cann

int32_t CheckLogLevel(int32_t /*module*/, int32_t level) {
  return level >= DLOG_ERROR || npuref::cann::verbose_logging ? 1 : 0;
}

void DlogRecord(int32_t /*module*/, int32_t level, const char* format, ...) {
  char message[npuref::cann::kMessageBytes];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (level >= DLOG_ERROR) npuref::cann::record_error("", 0, message);
}

namespace ge {

// Built before any user's constant that might copy them.
__attribute__((init_priority(200))) const std::vector<int64_t> UNKNOWN_SHAPE = {UNKNOWN_DIM};
__attribute__((init_priority(200))) const std::vector<int64_t> UNKNOWN_RANK = {UNKNOWN_DIM_NUM};
__attribute__((init_priority(200))) const std::vector<int64_t> DUMMY_SHAPE = {-3};

int GetSizeByDataType(DataType dtype) {
  const int bits = npuref::cann::bits_of(dtype);
  if (bits == 0) return -1;
  return bits % 8 == 0 ? bits / 8 : kDataTypeSizeBitOffset + bits;
}

int64_t GetSizeInBytes(int64_t elements, DataType dtype) {
  uint32_t length = 0;
  if (elements < 0 || !TypeUtils::GetDataTypeLength(dtype, length)) return -1;
  const bool in_bits = length > kDataTypeSizeBitOffset;
  int64_t total = 0;
  if (MulOverflow(elements, length % kDataTypeSizeBitOffset, total)) return -1;
  return in_bits ? total / 8 + (total % 8 == 0 ? 0 : 1) : total;
}

const char* GetFormatName(Format format) {
  const bool listed = format < FORMAT_END && (format < FORMAT_RESERVED || format > FORMAT_NULL);
  const char* name = listed ? npuref::cann::name_of(format) : nullptr;
  return name == nullptr ? "UNKNOWN" : name;
}

std::string TypeUtils::DataTypeToSerialString(DataType dtype) {
  if (dtype == DT_BF16) return "DT_BFLOAT16";
#define NPUREF_CASE(name, number, bits) \
  if (dtype == (name)) return #name;
  NPUREF_CANN_DTYPES(NPUREF_CASE)
#undef NPUREF_CASE
  return "UNDEFINED";
}

std::string TypeUtils::FormatToSerialString(Format format) {
  const auto primary = static_cast<Format>(GetPrimaryFormat(format));
  const char* name = primary == FORMAT_MAX ? "MAX" : npuref::cann::name_of(primary);
  if (name == nullptr) return "RESERVED";
  return HasSubFormat(format) ? name + (":" + std::to_string(GetSubFormat(format))) : name;
}

AscendString TypeUtils::DataTypeToAscendString(DataType dtype) {
  return DataTypeToSerialString(dtype).c_str();
}
AscendString TypeUtils::FormatToAscendString(Format format) { return FormatToSerialString(format).c_str(); }

DataType TypeUtils::SerialStringToDataType(const std::string& name) {
  if (name == "DT_FLOAT32") return DT_FLOAT;
  for (int32_t number = 0; number < DT_MAX && name != "UNDEFINED"; ++number) {
    if (DataTypeToSerialString(static_cast<DataType>(number)) == name) return static_cast<DataType>(number);
  }
  return DT_UNDEFINED;
}

// A subformat follows a colon.
Format TypeUtils::SerialStringToFormat(const std::string& name) {
  const size_t colon = name.find(':');
  const std::string sub = colon == std::string::npos ? "0" : name.substr(colon + 1);
  const unsigned long sub_format = std::strtoul(sub.c_str(), nullptr, 10);
  if (sub.empty() || sub.find_first_not_of("0123456789") != std::string::npos || sub_format > 0xffff)
    return FORMAT_RESERVED;
  for (int32_t number = 0; number < FORMAT_END; ++number) {
    if (FormatToSerialString(static_cast<Format>(number)) != name.substr(0, colon) ||
        number == FORMAT_FRACTAL_ZZ)
      continue;
    return static_cast<Format>(GetFormatFromSub(number, static_cast<int32_t>(sub_format)));
  }
  return FORMAT_RESERVED;
}

Format TypeUtils::DataFormatToFormat(const std::string& name) {
  const Format format = SerialStringToFormat(name);
  const int32_t primary = GetPrimaryFormat(format);
  return primary <= FORMAT_ND || primary == FORMAT_NDHWC || primary == FORMAT_NCDHW ? format
                                                                                    : FORMAT_RESERVED;
}

DataType TypeUtils::AscendStringToDataType(const AscendString& name) {
  return SerialStringToDataType(name.GetString());
}
Format TypeUtils::AscendStringToFormat(const AscendString& name) {
  return SerialStringToFormat(name.GetString());
}
Format TypeUtils::DataFormatToFormat(const AscendString& name) {
  return DataFormatToFormat(std::string(name.GetString()));
}

bool TypeUtils::GetDataTypeLength(DataType dtype, uint32_t& length) {
  const int size =
      dtype == DT_STRING || dtype == DT_STRING_REF ? int{sizeof(StringHead)} : GetSizeByDataType(dtype);
  if (size > 0) length = static_cast<uint32_t>(size);
  return size > 0;
}

}  // namespace ge

namespace Ops::Base {

std::string ToString(const gert::Shape& shape) {
  std::string text = "[";
  for (size_t i = 0; i < shape.GetDimNum(); ++i)
    text.append(i == 0 ? "" : ", ").append(std::to_string(shape.GetDim(i)));
  return text.append("]");
}

std::string ToString(const std::vector<const gert::Shape*>& shapes) {
  std::string text = "[";
  for (size_t i = 0; i < shapes.size(); ++i) text.append(i == 0 ? "" : ", ").append(ToString(*shapes[i]));
  return text.append("]");
}

std::string ToString(ge::DataType dtype) { return ge::TypeUtils::DataTypeToSerialString(dtype); }
std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
const char* GetSafeStr(const char* text) { return text == nullptr ? "nil" : text; }
const char* GetSafeStr(const std::string& text) { return text.c_str(); }
std::string GetOpInfo(npuref::cann::LogText who) { return GetSafeStr(who.text); }

}  // namespace Ops::Base

errno_t memmove_s(void* to, size_t room, const void* from, size_t count) {
  if (to == nullptr || from == nullptr) return EINVAL;
  if (room == 0 || count > room) return ERANGE;
  std::memmove(to, from, count);
  return EOK;
}

errno_t memcpy_s(void* to, size_t room, const void* from, size_t count) {
  return memmove_s(to, room, from, count);
}

errno_t memset_s(void* to, size_t room, int value, size_t count) {
  if (to == nullptr) return EINVAL;
  std::memset(to, value, std::min(room, count));
  return room == 0 || count > room ? ERANGE : EOK;
}

errno_t strncpy_s(char* to, size_t room, const char* from, size_t count) {
  if (from == nullptr) return EINVAL;
  const std::string text(from, strnlen(from, count));
  return memmove_s(to, room, text.c_str(), text.size() + 1);
}

errno_t strcpy_s(char* to, size_t room, const char* from) { return strncpy_s(to, room, from, room); }

int vsnprintf_s(char* to, size_t room, size_t count, const char* format, va_list arguments) {
  if (to == nullptr || room == 0) return -1;
  const size_t limit = std::min(room - 1, count);
  const int length = std::vsnprintf(to, limit + 1, format, arguments);
  return length >= 0 && static_cast<size_t>(length) <= limit ? length : -1;
}

int snprintf_s(char* to, size_t room, size_t count, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf_s(to, room, count, format, arguments);
  va_end(arguments);
  return length;
}

int sprintf_s(char* to, size_t room, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf_s(to, room, room, format, arguments);
  va_end(arguments);
  return length;
}
