#include "npuref/runtime/aclnn/status.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace npuref::aclnn {
namespace {

// Fixed, so that reporting an error cannot fail.
thread_local std::array<char, 2048> last_error;
thread_local bool unread = false;

int record(const char* function, const std::exception& error, int status) {
  std::snprintf(last_error.data(), last_error.size(), "%s: %s", function, error.what());
  unread = true;
  const char* print = std::getenv("ASCEND_SLOG_PRINT_TO_STDOUT");
  if (print != nullptr && print == std::string_view("1")) std::printf("[ERROR] %s\n", last_error.data());
  return status;
}

}  // namespace

int record_failure(const char* function, const Statuses& statuses) noexcept {
  try {
    throw;
  } catch (const Refusal& error) {
    return record(function, error, error.status());
  } catch (const NullArgument& error) {
    return record(function, error, statuses.null);
  } catch (const NotReady& error) {
    return record(function, error, ACLNN_ERR_RUNTIME_ERROR);
  } catch (const Error& error) {
    return record(function, error, statuses.invalid);
  } catch (const std::exception& error) {
    return record(function, error, statuses.internal);
  }
}

}  // namespace npuref::aclnn

const char* aclGetRecentErrMsg() {
  return std::exchange(npuref::aclnn::unread, false) ? npuref::aclnn::last_error.data() : nullptr;
}
