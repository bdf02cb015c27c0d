#pragma once

#include <span>
#include <string>

#include "npuref/core/dtype.h"

namespace npuref::ttk {

inline constexpr std::string_view kMixed = "mixed";
inline constexpr std::string_view kStatRelErr = "stat_rel_err";

// What one of TTK's pass criteria makes of an output.
struct Verdict {
  std::string_view criterion;  // "mixed" or "stat_rel_err"
  bool passed = false;
  std::string figures;  // what it measured, beside its limits
};

// The statistics behind TTK's pass criteria, over one output or a part of it. As in TTK, integers, FP4 and
// E8M0 are compared exactly under either. docs/ttk.md names the commits of TTK that this follows.
class Tally {
 public:
  explicit Tally(DType dtype) : dtype_(dtype) {}

  // `offset` is the first element's flat index: of equal errors, the earliest sets the limit of `mixed`.
  void add(std::span<const double> golden, std::span<const double> actual, std::int64_t offset = 0);
  void merge(const Tally& other);

  Verdict mixed() const;
  Verdict stat_rel_err() const;

 private:
  Verdict verdict(std::string_view criterion, bool passed, std::string figures) const;
  Verdict exact(std::string_view criterion) const;

  DType dtype_;
  std::int64_t count_ = 0;
  std::int64_t finite_ = 0;      // pairs of finite values
  std::int64_t mismatched_ = 0;  // in NaN or infinity; for an exact dtype, in anything
  std::int64_t outside_ = 0;     // of `mixed`'s tolerance
  double largest_error_ = 0;
  std::int64_t index_of_largest_ = 0;
  double golden_at_largest_ = 0;
  double relative_sum_ = 0;
  double largest_relative_ = 0;
};

}  // namespace npuref::ttk
