#pragma once

#include <unistd.h>

#include "base/err_msg.h"
#include "exe_graph/runtime/infer_datatype_context.h"
#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"
#include "graph/utils/type_utils.h"
#include "op_common/op_host/util/opbase_export.h"

#ifndef DLOG_DEBUG
#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#endif
#ifndef OP_SUBMOD_NAME
#define OP_SUBMOD_NAME "OPS_BASE"
#endif

constexpr int32_t OP_MODULE_ID = 63;

// Repositories build log macros of their own on these.
extern "C" int32_t CheckLogLevel(int32_t module, int32_t level);
extern "C" void DlogRecord(int32_t module, int32_t level, const char* format, ...);

namespace npuref::cann {

// One argument of a structured error message. It refers to its source, so it lives for one call.
struct LogText {
  LogText(const char* text) : text(text), is_null(text == nullptr) {}
  LogText(const std::string& text) : text(text.c_str()) {}
  LogText(const gert::ExtendedKernelContext* /*context*/) : text("") {}
  LogText(int64_t number) : number(number) {}
  LogText(int number) : number(number) {}
  LogText(unsigned number) : number(number) {}
  LogText(uint64_t number) : number(static_cast<int64_t>(number)) {}
  const char* text = nullptr;
  int64_t number = 0;
  bool is_null = false;
};

extern bool verbose_logging;
void log_verbose(const char* format = "", ...);
// Called before a message's arguments are evaluated: building them says nothing of why input was refused.
void begin_error();
void log_error(const char* file, int line, const char* format = "", ...);
void log_invalid(const char* file, int line, const char* what, std::initializer_list<LogText> parts);

}  // namespace npuref::cann

namespace Ops::Base {

std::string ToString(const gert::Shape& shape);
std::string ToString(const std::vector<const gert::Shape*>& shapes);
std::string ToString(ge::DataType dtype);
std::string ToString(ge::Format format);

inline uint64_t GetTid() { return 1; }
const char* GetSafeStr(const char* text);
const char* GetSafeStr(const std::string& text);
std::string GetOpInfo(npuref::cann::LogText who);

}  // namespace Ops::Base

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#endif
#ifndef unlikely
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

// The lower levels evaluate their arguments only when they are switched on.
#define OP_LOGD(who, ...)                       \
  do {                                          \
    if (::npuref::cann::verbose_logging) {      \
      static_cast<void>(who);                   \
      ::npuref::cann::log_verbose(__VA_ARGS__); \
    }                                           \
  } while (false)
#define OP_LOGI(who, ...) OP_LOGD(who, __VA_ARGS__)
#define OP_LOGW(who, ...) OP_LOGD(who, __VA_ARGS__)
#define OP_EVENT(who, ...) OP_LOGD(who, __VA_ARGS__)
#define OP_LOGE(who, ...)                                         \
  do {                                                            \
    ::npuref::cann::begin_error();                                \
    static_cast<void>(who);                                       \
    ::npuref::cann::log_error(__FILE__, __LINE__, ##__VA_ARGS__); \
  } while (false)
#define OP_LOGE_WITHOUT_REPORT(who, ...) OP_LOGE(who, __VA_ARGS__)
#define OP_LOGE_LIBOPAPI_REPORT(who, ...) OP_LOGE(who, __VA_ARGS__)
#define OpLogErrSub(module, level, who, ...) OP_LOGE(who, __VA_ARGS__)
#define OpLogSub(module, level, who, ...) OP_LOGD(who, __VA_ARGS__)
#define D_OP_LOGD(who, ...) OP_LOGD(who, __VA_ARGS__)
#define D_OP_LOGI(who, ...) OP_LOGD(who, __VA_ARGS__)
#define D_OP_LOGW(who, ...) OP_LOGD(who, __VA_ARGS__)
#define D_OP_LOGE(who, ...) OP_LOGE(who, __VA_ARGS__)

#define OP_CHECK_IF(condition, log, action) \
  do {                                      \
    if (condition) {                        \
      log;                                  \
      action;                               \
    }                                       \
  } while (false)

#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer)                         \
  do {                                                                       \
    if ((pointer) == nullptr) {                                              \
      ::npuref::cann::log_error(__FILE__, __LINE__, "%s is null", #pointer); \
      return ::ge::GRAPH_FAILED;                                             \
    }                                                                        \
  } while (false)

#define NPUREF_LOG_INVALID(what, ...) \
  (::npuref::cann::begin_error(), ::npuref::cann::log_invalid(__FILE__, __LINE__, what, {__VA_ARGS__}))
#define OP_LOGE_FOR_INVALID_SHAPE(...) NPUREF_LOG_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) NPUREF_LOG_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) NPUREF_LOG_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) NPUREF_LOG_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) NPUREF_LOG_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) NPUREF_LOG_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) NPUREF_LOG_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) NPUREF_LOG_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) NPUREF_LOG_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) NPUREF_LOG_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) NPUREF_LOG_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) NPUREF_LOG_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) NPUREF_LOG_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) NPUREF_LOG_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) NPUREF_LOG_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) NPUREF_LOG_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) NPUREF_LOG_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) NPUREF_LOG_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) NPUREF_LOG_INVALID("list size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) NPUREF_LOG_INVALID("list size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) NPUREF_LOG_INVALID("tensor count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) NPUREF_LOG_INVALID("tensor count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) NPUREF_LOG_INVALID("stride", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) NPUREF_LOG_INVALID("attr", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) NPUREF_LOG_INVALID("attr size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(...) NPUREF_LOG_INVALID("input", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) NPUREF_LOG_INVALID("input dtype", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(...) NPUREF_LOG_INVALID("input format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) NPUREF_LOG_INVALID("input shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(...) NPUREF_LOG_INVALID("input size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(...) NPUREF_LOG_INVALID("argument", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_GRAPH_NODE(...) NPUREF_LOG_INVALID("node", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG(...) NPUREF_LOG_INVALID("setting", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(...) NPUREF_LOG_INVALID("setting", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIGS_WITH_REASON(...) NPUREF_LOG_INVALID("setting", __VA_ARGS__)
#define OP_LOGE_FOR_FILE_PATH(...) NPUREF_LOG_INVALID("file", __VA_ARGS__)
#define OP_LOGE_FOR_FILE_OPEN(...) NPUREF_LOG_INVALID("file", __VA_ARGS__)
#define OP_LOGE_FOR_FILE_PARSE(...) NPUREF_LOG_INVALID("file", __VA_ARGS__)
