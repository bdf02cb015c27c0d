#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>
#include <string>
#include <vector>

#include "npuref/core/error.h"
#include "npuref/core/soc.h"
#include "npuref/core/tensor.h"

namespace npuref {

// "positive", "0 or 1", "from 1 to 7"
std::string describe_range(std::int64_t low, std::int64_t high);

// Enforces one operator's validity rules. A message is formatted only when its rule is broken.
class Checker {
 public:
  explicit Checker(std::string_view op) : op_(op) {}

  template <class... Args>
  void operator()(bool holds, std::string_view rule, fmt::format_string<const Args&...> message,
                  const Args&... args) const {
    if (!holds) fail(rule, message, args...);
  }

  template <class... Args>
  [[noreturn]] void fail(std::string_view rule, fmt::format_string<Args...> message, Args&&... args) const {
    throw InvalidInput(op_, rule, fmt::format(message, std::forward<Args>(args)...));
  }

  // Requires the attribute to lie in [low, high].
  void in_range(std::string_view rule, std::string_view name, std::int64_t value, std::int64_t low,
                std::int64_t high = std::numeric_limits<std::int64_t>::max()) const;

  // Requires the tensor to have the dtype of `model`.
  void same_dtype(std::string_view rule, std::string_view name, const Tensor& tensor,
                  std::string_view model_name, const Tensor& model) const;

  // Requires the tensor to fit `expected`, which `symbols` spells out, and gives the dims that either knows.
  Shape shape(std::string_view rule, std::string_view name, const Tensor& tensor, std::string_view symbols,
              Shape expected) const;

 private:
  std::string_view op_;
};

// Collects the limits of one chip that a call breaks. Unknown dims break none.
class LimitList {
 public:
  explicit LimitList(Soc soc) : soc_(soc) {}

  void add(const std::string& sentence);
  void require(bool holds, std::string_view name, std::int64_t value, std::string_view needed);
  void in_range(std::string_view name, std::int64_t value, std::int64_t low,
                std::int64_t high = std::numeric_limits<std::int64_t>::max());
  void multiple_of(std::string_view name, std::int64_t value, std::int64_t factor);

  const std::vector<std::string>& broken() const { return broken_; }

 private:
  Soc soc_;
  std::vector<std::string> broken_;
};

// A dim, counted from the end if `axis` is negative; -1 if the rank is unknown.
std::int64_t dim(const Tensor& tensor, std::int64_t axis);

}  // namespace npuref
