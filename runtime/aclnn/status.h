#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"
#include "npuref/core/error.h"

// Turns exceptions into CANN's statuses, and keeps their messages for aclGetRecentErrMsg().
namespace npuref::aclnn {

// An error whose status is not the usual one of its function.
class Refusal : public Error {
 public:
  Refusal(int status, const std::string& message) : Error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

class NullArgument : public Error {
 public:
  explicit NullArgument(std::string_view name) : Error(fmt::format("{} is a null pointer", name)) {}
};

template <class T>
T* non_null(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw NullArgument(name);
  return pointer;
}

// What a family of functions returns for each kind of failure.
struct Statuses {
  int null;
  int invalid;
  int internal;
};
inline constexpr Statuses kRuntime{ACL_ERROR_INVALID_PARAM, ACL_ERROR_RT_PARAM_INVALID,
                                   ACL_ERROR_INTERNAL_ERROR};
inline constexpr Statuses kOperator{ACLNN_ERR_PARAM_NULLPTR, ACLNN_ERR_PARAM_INVALID, ACLNN_ERR_INNER};
inline constexpr Statuses kExecutor{ACLNN_ERR_INNER_NULLPTR, ACLNN_ERR_PARAM_INVALID, ACLNN_ERR_INNER};

// Records the exception that is being handled, and gives its status.
int record_failure(const char* function, const Statuses& statuses) noexcept;

template <class Body>
int guarded(const char* function, const Statuses& statuses, const Body& body) noexcept {
  try {
    body();
    return 0;
  } catch (const std::exception&) {
    return record_failure(function, statuses);
  }
}

}  // namespace npuref::aclnn
