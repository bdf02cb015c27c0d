#include "npuref/python/define.h"

#include <fmt/format.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

#include "npuref/golden/define.h"
#include "npuref/python/bound_call.h"
#include "npuref/python/gil.h"
#include "npuref/reference/reference.h"

namespace npuref::python {
namespace {

// A function of npuref/defining.py that takes a call's inputs and attributes, and gives arrays by name or, as
// text, why it cannot. It may be called, copied and destroyed without the GIL.
class Callback {
 public:
  Callback(nb::object function, Framework framework)
      : function_(new nb::object(std::move(function)),
                  [](nb::object* held) {
                    const nb::gil_scoped_acquire locked;
                    delete held;
                  }),
        framework_(framework) {}

  template <class... More>
  NamedTensors operator()(const Call& call, More... more) const {
    const nb::gil_scoped_acquire locked;
    try {
      const nb::object result = (*function_)(inputs_of(call), attributes_of(call), more...);
      if (nb::isinstance<nb::str>(result)) throw reference::NoVerdict(nb::cast<std::string>(result));
      NamedTensors tensors;
      for (const auto [name, value] : nb::cast<nb::dict>(result))
        tensors.push_back({nb::cast<std::string>(name), read(name, value)});
      return tensors;
    } catch (const nb::python_error&) {
      throw Interrupted{std::current_exception()};
    }
  }

 private:
  // Copies, as the function may write to them.
  nb::list inputs_of(const Call& call) const {
    nb::list inputs;
    for (std::size_t position = 0; const InputSpec& input : call.signature().inputs) {
      nb::list members;
      for (const Tensor& tensor : call.list(position++))
        members.append(Array::copy_of(framework_, tensor).object());
      if (call.list(position - 1).empty()) {
        inputs.append(nb::none());
      } else {
        inputs.append(input.arity == Arity::List ? nb::object(members) : nb::object(members[0]));
      }
    }
    return inputs;
  }

  static Tensor read(nb::handle name, nb::handle value) {
    if (value.is_none()) return {};
    try {
      return Array::from(value).read().clone();
    } catch (const Error& error) {
      throw reference::NoVerdict(
          fmt::format("the result {} is unreadable: {}", nb::str(name).c_str(), error.what()));
    }
  }

  std::shared_ptr<nb::object> function_;
  Framework framework_;
};

// Kinds and types are the positions of Arity's and AttributeType's members.
using Operands = std::vector<std::tuple<std::string, int>>;

Signature signature_of(std::string name, const Operands& inputs, const Operands& attributes) {
  Signature signature{.name = std::move(name)};
  for (const auto& [input, arity] : inputs)
    signature.inputs.push_back({.name = input, .arity = static_cast<Arity>(arity)});
  for (const auto& [attribute, type] : attributes)
    signature.attributes.push_back({.name = attribute, .type = static_cast<AttributeType>(type)});
  return signature;
}

// Each example is a dict of operands, and each of `values` a dict of one attribute.
SharedOperator define(std::string name, const Operands& inputs, const Operands& attributes,
                      const std::vector<nb::dict>& examples, const std::vector<nb::dict>& values,
                      nb::object function, nb::object prepare, const std::string& intermediates,
                      bool uses_torch) {
  const Framework framework = uses_torch ? Framework::Torch : Framework::NumPy;
  golden::Definition definition{.signature = signature_of(std::move(name), inputs, attributes),
                                .golden = Callback(std::move(function), framework)};
  Signature& signature = definition.signature;
  const auto bare = std::make_shared<const Operator>(Operator{.signature = signature});
  for (const nb::dict& operands : examples) {
    const BoundCall bound(bare, nb::tuple(), operands);
    golden::Example& example = definition.examples.emplace_back();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      example.inputs.emplace_back();
      for (const Tensor& tensor : bound.call().list(i)) example.inputs.back().push_back(tensor.clone());
    }
    for (std::size_t i = 0; i < attributes.size(); ++i)
      example.attributes.push_back(bound.call().attribute(i));
  }
  definition.values.resize(attributes.size());
  for (const nb::dict& one : values) {
    const std::size_t i = *signature.find_attribute(nb::cast<std::string>(one.keys()[0]));
    definition.values[i].push_back(BoundCall(bare, nb::tuple(), one).call().attribute(i));
  }
  // A call that leaves an attribute out means the first example's value, unless an example leaves it to the
  // golden.
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    const auto sets_it = [&](const golden::Example& example) {
      const double* real = std::get_if<double>(&example.attributes[i]);
      return example.attributes[i].index() != 0 && (real == nullptr || std::isfinite(*real));
    };
    if (std::ranges::all_of(definition.examples, sets_it) &&
        std::ranges::count(definition.values[i], Attribute()) == 0)
      signature.attributes[i].default_value = definition.examples.front().attributes[i];
  }
  if (!prepare.is_none()) {
    definition.prepare = [callback = Callback(std::move(prepare), framework)](
                             Call& call, std::uint32_t seed) { call.bind_inputs(callback(call, seed)); };
  }
  const std::optional<DType> dtype = find_dtype(intermediates);
  if (!dtype)
    throw Error(fmt::format("{}: intermediates is '{}'; it must be float32, float16 or bfloat16",
                            signature.name, intermediates));
  definition.intermediates = *dtype;
  return without_gil([&] { return golden::define(std::move(definition)); });
}

}  // namespace

void bind_define(nb::module_& module) {
  module.def("define", define, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace npuref::python
