#include "npuref/core/memory.h"

#include <gtest/gtest.h>

#include "npuref/core/error.h"

namespace npuref {
namespace {

constexpr std::int64_t kLarge = 40 << 20;

TEST(AllocateBytes, RecyclesALargeBlockOnlyForASizeThatSuitsIt) {
  const void* const spare = allocate_bytes(kLarge).get();
  EXPECT_NE(allocate_bytes(kLarge + 1).get(), spare);
  EXPECT_NE(allocate_bytes(kLarge / 4).get(), spare);
  const std::shared_ptr<void> larger = allocate_bytes(kLarge + 1);
  const std::shared_ptr<void> again = allocate_bytes(kLarge - 1);
  EXPECT_EQ(again.get(), spare);
  EXPECT_NE(allocate_bytes(kLarge).get(), spare);
}

TEST(AllocateBytes, RefusesMoreThanTheMachineHas) { EXPECT_THROW(allocate_bytes(1LL << 60), Error); }

}  // namespace
}  // namespace npuref
