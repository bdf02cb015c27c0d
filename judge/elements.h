#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "npuref/core/float_format.h"

namespace npuref::verify {

// As wide as a value, so that loops over both vectorise well.
enum class ElementVerdict : std::int64_t {  // NOLINT(performance-enum-size)
  Right,
  OtherTie,     // the other neighbour of an exact tie: accepted, with a warning
  Unspecified,  // differs where the operator leaves the value open: accepted, with a warning
  Wrong,
};

struct Mismatch {
  std::int64_t index;
  double expected;
  double actual;
  double bound;  // how far from `expected`, towards `actual`, a correct device may be
};

// What judging some elements found.
struct ElementCounts {
  std::int64_t wrong = 0;
  std::int64_t open = 0;         // elements for which any value would do
  std::int64_t unspecified = 0;  // those of them that differ from the reference
  std::int64_t other_ties = 0;
  std::vector<Mismatch> worst;  // a few of the wrong elements, the worst first

  void add(const ElementCounts& more);
};

// Consecutive elements of one output.
struct ElementRun {
  std::int64_t offset;
  std::span<const double> unrounded;
  std::span<const double> bounds;  // none for an exact output
  std::span<const double> actual;
  std::span<double> expected;
  std::span<ElementVerdict> verdicts;
};

// Fills in the run's expected values and verdicts.
ElementCounts judge_elements(const ElementRun& run, DType dtype, Rounding rounding);

}  // namespace npuref::verify
