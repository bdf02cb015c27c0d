#pragma once

#include <gmock/gmock.h>

#include "npuref/core/error.h"

#define EXPECT_REFUSED(expression, message) \
  EXPECT_THAT([&] { (void)(expression); }, testing::ThrowsMessage<npuref::Error>(testing::HasSubstr(message)))

namespace npuref::io {

inline std::string npy_file(const std::string& description, const std::string& shape, const std::string& data,
                            bool fortran_order = false) {
  const std::string header = "{'descr': '" + description +
                             "', 'fortran_order': " + (fortran_order ? "True" : "False") +
                             ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

}  // namespace npuref::io
