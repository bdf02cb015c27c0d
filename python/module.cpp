// npuref._core. python/npuref/_core.pyi has the types.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "npuref/core/error.h"
#include "npuref/core/parallel.h"
#include "npuref/python/define.h"
#include "npuref/python/judging.h"
#include "npuref/python/port.h"
#include "npuref/python/token_window.h"
#include "npuref/runtime/operators.h"

namespace npuref::python {
namespace {

using namespace nb::literals;

// Records of the operands in `specs`, with their Python names and the fields that `describe` gives.
template <class Spec, class Describe>
auto records(std::vector<Spec> Signature::* specs, Describe describe) {
  return [=](const Operator& op) {
    const nb::object record = nb::module_::import_("types").attr("SimpleNamespace");
    nb::list all;
    for (const Spec& spec : op.signature.*specs) {
      all.append(describe(record, spec));
      all[all.size() - 1].attr("name") = python_name(op, spec.name);
    }
    return all;
  };
}

nb::object describe_input(const nb::object& record, const InputSpec& input) {
  nb::list dtypes;
  for (const DType dtype : input.dtypes) dtypes.append(to_string(dtype));
  return record("dtypes"_a = nb::tuple(dtypes), "shape"_a = input.shape, "cpu_only"_a = input.cpu_only,
                "optional"_a = input.arity == Arity::Optional, "is_list"_a = input.arity == Arity::List);
}

nb::object describe_attribute(const nb::object& record, const AttributeSpec& spec) {
  // In the order of AttributeType, as torch's schemas spell them.
  constexpr const char* kTypes[] = {"int", "float", "str", "dtype", "bool", "int[]", "float[]"};
  const char* type = kTypes[static_cast<int>(spec.type)];
  return record("type"_a = type, "default"_a = to_python(spec.default_value), "meaning"_a = spec.meaning,
                "required"_a = spec.required);
}

nb::object describe_output(const nb::object& record, const OutputSpec& output) {
  return record("type"_a = output.type, "cpu_only"_a = output.cpu_only);
}

std::optional<std::string> parameter(const Operator& op, std::string_view name) {
  if (const auto i = op.signature.find_input(name)) return python_name(op, op.signature.inputs[*i].name);
  if (const auto i = op.signature.find_attribute(name))
    return python_name(op, op.signature.attributes[*i].name);
  return std::nullopt;
}

void bind_operators(nb::module_& module) {
  nb::class_<Operator>(module, "Operator", "An operator: its signature, its cases and its reference.")
      .def_prop_ro("name", &Operator::name)
      .def_prop_ro("function", [](const Operator& op) { return snake_case(op.name()); })
      .def_prop_ro("summary", [](const Operator& op) { return op.signature.summary; })
      .def_prop_ro("inputs", records(&Signature::inputs, describe_input))
      .def_prop_ro("attributes", records(&Signature::attributes, describe_attribute))
      .def_prop_ro("outputs", records(&Signature::outputs, describe_output))
      .def("parameter", parameter);
  module.def("operators", [] {
    nb::list all;
    for (const Operator& op : operators()) all.append(built_in(op));
    return all;
  });
  module.def("get_operator", [](std::string_view name) { return built_in(get_operator(name)); });
  nb::class_<Packed>(module, "Packed", "FP4 as bytes of two elements each, the earlier in the low four bits.")
      .def(nb::init<nb::object, std::string, Shape>(), "bytes"_a, "dtype"_a, "shape"_a)
      .def_ro("bytes", &Packed::bytes)
      .def_ro("dtype", &Packed::dtype)
      .def_prop_ro("shape", [](const Packed& packed) { return to_tuple(packed.shape); });
  module.def("soc_name", [](std::string_view name) { return to_string(parse_soc(name)); });
  module.def("set_num_threads", set_num_threads);
  module.def("num_threads", num_threads);
  module.def(
      "run",
      [](SharedOperator op, const nb::tuple& inputs, const nb::dict& operands, nb::handle out,
         std::string_view backend, std::string_view soc) {
        BoundCall bound(std::move(op), inputs, operands);
        bound.require_soc(soc);
        return bound.run(out, parse_backend(backend));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
}

void bind_call(nb::class_<BoundCall>& call_class) {
  call_class.def(nb::init<SharedOperator, const nb::tuple&, const nb::dict&>())
      .def_prop_ro("op", &BoundCall::op)
      .def("set_soc", [](BoundCall& bound, std::string_view soc) { bound.call().set_soc(parse_soc(soc)); })
      .def("require_soc", &BoundCall::require_soc)
      .def("attributes", [](const BoundCall& bound) { return attributes_of(bound.call()); })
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
  nb::set_leak_warnings(false);  // operators live as long as the process
  // Translators are tried from the last to the first.
  const nb::exception<npuref::Error> error(module, "Error", PyExc_ValueError);
  const nb::exception<npuref::NotReady> not_ready(module, "NotReady", error);
  module.attr("__version__") = NPUREF_VERSION;
  bind_operators(module);
  nb::class_<BoundCall> call_class(module, "Call");
  bind_call(call_class);
  bind_judging(module, call_class);
  bind_ports(module);
  bind_define(module);
  bind_token_window(call_class);
}
