#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "npuref/kernels/targets.h"
#include "npuref/runtime/run.h"

namespace npuref::kernels {

template <class Body>
void on_every_target(const Body& body) {
  for (std::size_t index = 0; index < vector_targets().size(); ++index) {
    const ScopedTarget target(index);
    SCOPED_TRACE(vector_targets()[index]);
    body();
  }
}

inline void expect_same_bytes(const NamedTensors& actual, const NamedTensors& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (identical(actual[i].tensor, expected[i].tensor)) continue;
    const auto bytes = actual[i].tensor.bytes();
    ADD_FAILURE() << actual[i].name << " differs from byte "
                  << std::ranges::mismatch(bytes, expected[i].tensor.bytes()).in1 - bytes.begin();
  }
}

// For operators that are exact.
inline void expect_reference_bytes(const Call& call) {
  SCOPED_TRACE(testing::PrintToString(to_arguments(call)));
  const NamedTensors expected = run(call, Backend::Reference);
  on_every_target([&] { expect_same_bytes(run(call), expected); });
}

}  // namespace npuref::kernels
