// npuref._core. Operators are numbered as in operators(); python/npuref/_core.pyi has the types.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "npuref/core/error.h"
#include "npuref/core/parallel.h"
#include "npuref/python/judging.h"
#include "npuref/runtime/operators.h"

namespace npuref::python {
namespace {

nb::tuple describe(const Signature& signature) {
  nb::list inputs;
  nb::list attributes;
  nb::list outputs;
  for (const InputSpec& input : signature.inputs) {
    nb::list dtypes;
    for (const DType dtype : input.dtypes) dtypes.append(to_string(dtype));
    inputs.append(nb::make_tuple(snake_case(input.name), nb::tuple(dtypes), input.shape,
                                 input.arity == Arity::Optional, input.arity == Arity::List, input.cpu_only));
  }
  for (const AttributeSpec& spec : signature.attributes) {
    const char* type = spec.type == AttributeType::Float    ? "float"
                       : spec.type == AttributeType::String ? "str"
                       : spec.type == AttributeType::DType  ? "dtype"
                                                            : "int";
    attributes.append(nb::make_tuple(snake_case(spec.name), type, to_python(spec.default_value), spec.meaning,
                                     spec.required));
  }
  for (const OutputSpec& output : signature.outputs)
    outputs.append(nb::make_tuple(output.name, output.type, output.cpu_only));
  return nb::make_tuple(signature.name, snake_case(signature.name), signature.summary, inputs, attributes,
                        outputs);
}

std::optional<std::string> parameter_name(std::size_t op, std::string_view name) {
  const Signature& signature = operators()[op].signature;
  if (const auto input = signature.find_input(name)) return snake_case(signature.inputs[*input].name);
  if (const auto attribute = signature.find_attribute(name))
    return snake_case(signature.attributes[*attribute].name);
  return std::nullopt;
}

void bind_operators(nb::module_& module) {
  module.def("signatures", [] {
    nb::list all;
    for (const Operator& op : operators()) all.append(describe(op.signature));
    return all;
  });
  module.def("operator_number",
             [](std::string_view name) { return &get_operator(name) - operators().data(); });
  module.def("parameter_name", parameter_name);
  module.def("set_num_threads", set_num_threads);
  module.def("num_threads", num_threads);
  module.def(
      "run",
      [](std::size_t op, const nb::tuple& inputs, const nb::tuple& attributes, nb::handle out,
         std::string_view backend) {
        return BoundCall(op, inputs, attributes).run(out, parse_backend(backend));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

void bind_call(nb::class_<BoundCall>& call_class) {
  call_class.def(nb::init<std::size_t, const nb::tuple&, const nb::tuple&>())
      .def("op", [](const BoundCall& bound) { return bound.call().signature().name; })
      .def("set_soc", [](BoundCall& bound, std::string_view soc) { bound.call().set_soc(parse_soc(soc)); })
      .def("attributes",
           [](const BoundCall& bound) {
             nb::list values;
             for (const AttributeSpec& spec : bound.call().signature().attributes)
               values.append(to_python(bound.call().attribute(spec.name)));
             return values;
           })
      .def("infer",
           [](const BoundCall& bound) {
             nb::list types;
             for (const OutputType& type : infer(bound.call()))
               types.append(nb::make_tuple(to_tuple(type.shape), to_string(type.dtype), type.produced));
             return types;
           })
      .def("device_limits",
           [](const BoundCall& bound) { return device_limits(bound.call(), bound.call().soc()); })
      .def("run", [](const BoundCall& bound, std::string_view backend) {
        return bound.run(nb::none(), parse_backend(backend));
      });
}

}  // namespace
}  // namespace npuref::python

NB_MODULE(_core, module) {
  using namespace npuref::python;
  // Translators are tried from the last to the first.
  const nb::exception<npuref::Error> error(module, "Error", PyExc_ValueError);
  const nb::exception<npuref::NotReady> not_ready(module, "NotReady", error);
  module.attr("__version__") = NPUREF_VERSION;
  bind_operators(module);
  nb::class_<BoundCall> call_class(module, "Call");
  bind_call(call_class);
  bind_judging(module, call_class);
}
