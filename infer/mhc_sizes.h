#pragma once

#include "npuref/infer/checker.h"
#include "npuref/infer/inference.h"

// What the rules of the mHC operators share.
namespace npuref::mhc {

enum class Form { Square, Factorial, NoResidual };

// What the inputs together say of the sizes; -1 where none knows.
struct Sizes {
  std::int64_t streams = kUnknownDim;  // n
  std::int64_t width = kUnknownDim;    // D
  std::int64_t columns = kUnknownDim;  // n*D
  std::int64_t mixes = kUnknownDim;    // K
  Form form = Form::Square;            // the first that the known dims allow
  bool form_is_open = false;           // they, and the chip, allow another too
};

// From x, phi, alpha and gamma, as MhcPre and its gradient take them. `bias` may be null.
Sizes check_sizes(const Call& call, const Checker& check, const Tensor* bias);
// The rules of those four inputs, then `others`.
std::vector<Rule> with_size_rules(const std::vector<Rule>& others);

// The dims [T] or [B, S], which every input with a row for each token starts with.
class TokenDims {
 public:
  // `first` has two dims for each token.
  TokenDims(const Call& call, const Checker& check, const Tensor& first);

  // Enforces the rule NAME_shape: the input, if it is given, has these dims and then `extents`. Gives the
  // extents that either knows.
  Shape check(std::string_view name, Shape extents);
  // The same for the extents [n, n]; gives n.
  std::int64_t check_square(std::string_view name, std::int64_t n);
  // These dims, then `extents`.
  Shape followed_by(const Shape& extents) const;

 private:
  const Call& call_;
  const Checker& check_;
  Shape dims_;
};

void limit_to_some_tokens(const Tensor& tensor, LimitList& limit);

}  // namespace npuref::mhc
