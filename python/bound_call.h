#pragma once

#include <vector>

#include "npuref/core/call.h"
#include "npuref/python/array.h"
#include "npuref/runtime/run.h"

namespace npuref::python {

// A call made of Python values. It keeps alive the arrays that its tensors view.
class BoundCall {
 public:
  // Both tuples are in signature order, with None for what is not given. An input may also be a VALUE of the
  // command line, such as "bf16[8,-1]".
  BoundCall(std::size_t op, const nb::tuple& inputs, const nb::tuple& attributes);
  explicit BoundCall(Call call) : call_(std::move(call)) {}

  const Call& call() const { return call_; }
  Call& call() { return call_; }

  // One array, or None, for each output: those of `out`, else new ones like the inputs.
  nb::list run(nb::handle out, Backend backend) const;

 private:
  void add_input(std::size_t position, nb::handle value);

  Call call_;
  std::vector<nb::object> arrays_;
  Framework framework_ = Framework::NumPy;
  nb::object device_;
};

nb::object to_python(const Attribute& value);

}  // namespace npuref::python
