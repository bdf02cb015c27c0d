#pragma once

#include <memory>
#include <vector>

#include "npuref/core/call.h"
#include "npuref/python/array.h"
#include "npuref/runtime/run.h"

namespace npuref::python {

// What Python knows as npuref.Operator. Any operator can be returned to Python in this form.
using SharedOperator = std::shared_ptr<const Operator>;
SharedOperator built_in(const Operator& op);

// The registry's operands go by their snake case; any other operator keeps the names that its author chose.
std::string python_name(const Operator& op, const std::string& operand);

// An input of a 4-bit type that its framework has no array for.
struct Packed {
  nb::object bytes;
  std::string dtype;
  Shape shape;
};

// A call made of Python values. It keeps alive its operator, and the arrays that its tensors view.
class BoundCall {
 public:
  // The leading inputs, then other operands under any spelling. None is not given. An input may also be a
  // path, or a VALUE of the command line, such as "bf16[8,-1]".
  BoundCall(SharedOperator op, const nb::tuple& inputs, const nb::dict& operands);
  BoundCall(SharedOperator op, Call call) : op_(std::move(op)), call_(std::move(call)) {}

  const SharedOperator& op() const { return op_; }
  const Call& call() const { return call_; }
  Call& call() { return call_; }

  // Follows that chip, and throws Error if the call is beyond its limits. "some" is as "any", but the call
  // must be within the limits of at least one chip.
  void require_soc(std::string_view soc);

  // One array, or None, for each output: those of `out`, else new ones like the inputs.
  nb::list run(nb::handle out, Backend backend) const;

 private:
  void set_input(std::size_t position, nb::handle value);
  void add_input(std::size_t position, nb::handle value);

  SharedOperator op_;
  Call call_;
  std::vector<nb::object> arrays_;
  Framework framework_ = Framework::NumPy;
  nb::object device_;
};

nb::object to_python(const Attribute& value);
nb::list attributes_of(const Call& call);

}  // namespace npuref::python
