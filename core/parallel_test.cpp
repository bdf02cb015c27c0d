#include "npuref/core/parallel.h"

#include <gtest/gtest.h>

#include <vector>

#include "npuref/core/error.h"

namespace npuref {
namespace {

TEST(ParallelFor, RangesDoNotDependOnTheThreadCount) {
  for (const int threads : {1, 3}) {
    set_num_threads(threads);
    std::vector<std::int64_t> ends(3);
    parallel_for(10, 4, [&](std::int64_t begin, std::int64_t end) { ends.at(begin / 4) += end; });
    EXPECT_EQ(ends, (std::vector<std::int64_t>{4, 8, 10}));
  }
}

TEST(ParallelFor, RethrowsFromAWorker) {
  set_num_threads(2);
  EXPECT_THROW(parallel_for(8, 1, [](std::int64_t, std::int64_t) { throw Error("failed"); }), Error);
}

}  // namespace
}  // namespace npuref
