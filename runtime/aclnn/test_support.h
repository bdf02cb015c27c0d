#pragma once

#include <gmock/gmock.h>

#include <string>

#include "acl/acl.h"

namespace npuref::aclnn {

// Whether a call that has just returned `status` failed in that way, and said so.
inline testing::AssertionResult refused(int status, int expected, std::string_view words) {
  const char* text = aclGetRecentErrMsg();
  const std::string message = text == nullptr ? "no message" : text;
  if (status == expected && message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ", " << message;
}

}  // namespace npuref::aclnn
