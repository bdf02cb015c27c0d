#pragma once

#include <optional>

#include "npuref/cases/data.h"
#include "npuref/golden/golden.h"

namespace npuref::golden {

// What one input may hold.
struct Contents {
  enum class Kind {
    Any,       // floats of every pattern
    Positive,  // their magnitudes, without 0
    Range,     // from `low` to `high`
    Mask,      // `low` or `high`
    Parts,     // sizes that add up to `high`
    Example,   // the example's own values, repeated
  };

  Tensor example;
  Kind kind = Kind::Example;
  double scale = 1;
  double low = 0;
  double high = 0;
  double high_share = 0.5;  // of a mask
  // Where there are any, `high` is the least of these extents of the Family, less `slack`.
  std::vector<std::size_t> limits;
  std::int64_t slack = 0;
  std::optional<double> marker;               // a negative value among indices, such as -100 for "ignore"
  std::optional<std::size_t> distinct_along;  // an axis; the rank stands for the whole tensor
  bool sorted = false;                        // along the last axis
  bool spans_range = false;  // a sorted line ends at `high`, and starts at `low` if the example does
};

// All that the example's values tell, before the golden is asked. `kind` is the widest that they allow.
Contents read_contents(const Tensor& example, bool is_parameter);

// An axis along which no value repeats, as for Contents::distinct_along.
std::optional<std::size_t> distinct_axis(const Tensor& tensor);

// How the floats of one case are made: each pattern has a few variants, such as its scale.
struct Style {
  cases::Pattern pattern = cases::Pattern::Normal;
  std::uint32_t variant = 0;
  bool mild = false;  // keeps squares within float16
};

// Nothing if no such tensor exists, as for more distinct indices than there are positions.
std::optional<Tensor> make_tensor(const Contents& contents, const Shape& shape, double high, Style style,
                                  cases::Random& random);

}  // namespace npuref::golden
