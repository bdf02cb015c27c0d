#pragma once

#include <set>
#include <span>
#include <vector>

#include "npuref/core/float_format.h"

namespace npuref::verify {

// A few thousand evenly spread elements of one output, for tests of the tensor as a whole. Equal values err
// alike, so each test counts them once. Threads may add disjoint ranges at once.
class Samples {
 public:
  Samples() = default;
  explicit Samples(std::int64_t elements);

  void add(std::int64_t offset, std::span<const double> values, std::span<const double> bounds,
           std::span<const double> actual);
  // The elements at which another, coarser computation is needed, and what it gives.
  std::set<std::int64_t> for_rival() const;
  void add_rival(std::int64_t offset, std::span<const double> values);

  // Whether nearly all are the true value rounded toward zero, over several rows of `row_length` elements.
  bool are_truncated(const FloatFormat& format, std::int64_t row_length) const;
  // Whether they are at least four times closer to the rival than any multiple of the true values is.
  bool follow_rival() const;

 private:
  struct Sample {
    double value = 0;
    double bound = 0;
    double actual = 0;
    double rival = 0;

    bool is_usable() const;
  };

  template <class Visit>
  void each_in(std::int64_t offset, std::size_t count, Visit visit);

  std::size_t rival_count() const;

  std::int64_t stride_ = 1;
  std::vector<Sample> samples_;
};

}  // namespace npuref::verify
