#pragma once

#include <vector>

#include "npuref/core/call.h"

namespace npuref::reference {

// The sliding windows of NsaCompress and its gradient.
struct Windows {
  std::int64_t count = 0;
  std::vector<std::int64_t> first_rows;  // left empty if the rows are
};

Windows enumerate_windows(const Call& call);

}  // namespace npuref::reference
