#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/core/operator.h"

namespace npuref::cases {

class Condition;
struct Recipe;

// The calls for which every condition holds. A condition is NAME=VALUE,VALUE,... where any value will do.
//
//   x=bfloat16,float16      an input's dtype; `none` or `given` for an optional one
//   dst_type=35,36          an attribute
//   x.rank=2  x[-1]=%32     an input's rank, or one of its dims; go.count is a list's length
//   size=..1000000          the elements of the largest input
//   data=normal,integers    the kind of data
//   rows=1..64              one of the operator's Plan::quantities
//
// A number is N, LOW..HIGH with either end left out, %STEP for its multiples, or a range with a step, such as
// 64..4096%64. %STEP+R leaves the remainder R.
class Domain {
 public:
  Domain() = default;
  // Throws Error for a malformed condition.
  Domain(const Operator& op, const std::vector<std::string>& conditions);
  // The same from conditions with spaces between them.
  static Domain parse(const Operator& op, std::string_view conditions);

  using Conditions = std::vector<std::shared_ptr<const Condition>>;
  const Conditions& conditions() const { return conditions_; }  // by stage

  bool contains(const Recipe& recipe) const;
  bool restricts(std::string_view name) const;
  std::string text() const;

  // The calls in both.
  Domain operator&(const Domain& other) const;
  // Without the conditions on what `other` restricts.
  Domain yielding_to(const Domain& other) const;

 private:
  void add(std::shared_ptr<const Condition> condition);

  Conditions conditions_;
};

}  // namespace npuref::cases
