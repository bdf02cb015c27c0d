#pragma once

#include <set>

#include "npuref/golden/golden.h"

namespace npuref::golden {

// An integer output read as positions along one axis of an input, as argmax, top-k and sort give them. The
// input is [outer, length, inner], and the output [outer, count, inner].
struct Picks {
  std::size_t input;
  std::int64_t length;
  std::int64_t count;
  std::int64_t inner;

  // The call with the picked elements moved by up to `amount` of themselves, the first picks furthest. If the
  // picks differ from the golden's only among ties, one of the two directions makes the golden pick the same.
  Call favouring(Call wide_call, const std::vector<double>& positions, double amount) const;

  // The elements of the output whose position is picked more than once.
  std::set<std::int64_t> repeated(const std::vector<double>& positions) const;
};

// Each way in which the golden's own output can be read so.
std::vector<Picks> read_as_picks(const Call& wide_call, const Tensor& output);

}  // namespace npuref::golden
