#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "npuref/judge/symptoms.h"

namespace npuref::verify {

// What some failing cases all share and passing ones lack, beyond what chance would give.
struct Contrast {
  struct Clause {
    std::string text;
    std::function<bool(const Traits&)> holds;
    bool is_threshold = false;  // it may only stand for "large enough", so a smaller case need not meet it
  };

  std::vector<Clause> clauses;
  std::int64_t failing = 0;
  std::int64_t exceptions = 0;  // passing cases that meet every clause

  bool holds(const Traits& traits) const;
  // "only when x is float16 and blocks is odd; every such case fails". Empty if there is no clause.
  std::string text() const;
};

Contrast contrast(std::span<const Traits* const> failing, std::span<const Traits* const> passing);

}  // namespace npuref::verify
