#include "npuref/python/port.h"

#include <fmt/format.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "npuref/cases/domain.h"
#include "npuref/cli/selection.h"
#include "npuref/properties/port.h"
#include "npuref/python/gil.h"
#include "npuref/python/judging.h"

namespace npuref::python {
namespace {

using properties::View;

// The port may keep its arrays, so they share in owning the storage.
nb::object storage_bytes(const View& view) {
  auto* const storage = new Tensor(view.storage);
  const nb::capsule owner(storage, [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  return nb::cast(nb::ndarray<nb::numpy, std::uint8_t>(storage->mutable_bytes().data(),
                                                       {storage->bytes().size()}, owner));
}

// As npuref's functions take them.
nb::list input_views(const properties::Invocation& invocation) {
  nb::list inputs;
  for (std::size_t position = 0; const InputSpec& input : invocation.call.signature().inputs) {
    const std::vector<View>& views = invocation.inputs[position++];
    inputs.append(input.arity == Arity::List ? nb::cast(views)
                  : views.empty()            ? nb::none()
                                             : nb::cast(views[0]));
  }
  return inputs;
}

// For a port that cannot do without `out`. All bits are set, which is NaN in most types.
std::vector<View> fresh_outputs(const properties::Invocation& invocation) {
  Call call = invocation.call;
  for (std::size_t position = 0; position < invocation.inputs.size(); ++position)
    std::ranges::transform(invocation.inputs[position], call.list(position).begin(), &View::dense);
  std::vector<View> views;
  for (const OutputType& type : output_types(call)) {
    View& view = views.emplace_back();
    if (!type.produced) continue;
    view = {Tensor::allocate(type.dtype, {element_count(type.shape)}), type.shape,
            Shape(type.shape.size(), 1)};
    std::ranges::fill(view.storage.mutable_bytes(), std::byte{0xFF});
    for (std::size_t axis = type.shape.size(); axis-- > 1;)
      view.strides[axis - 1] = view.strides[axis] * type.shape[axis];
  }
  return views;
}

// `function` is a PortFunction of npuref/_port_function.py.
NamedTensors call_port(nb::handle function, const properties::Invocation& invocation,
                       const std::vector<View>& out) {
  const Call& call = invocation.call;
  nb::list out_views;
  for (const View& view : out) out_views.append(view.storage.has_data() ? nb::cast(view) : nb::none());
  const nb::object result =
      function(input_views(invocation), attributes_of(call), out_views, to_string(call.soc()));
  if (!nb::isinstance<nb::dict>(result)) {
    throw properties::PortFailure({.property = nb::cast<std::string>(result[0]),
                                   .message = nb::cast<std::string>(result[1]),
                                   .details = nb::cast<std::vector<std::string>>(result[2]),
                                   .location = nb::cast<std::string>(result[3])});
  }
  try {
    // Copies, as the port may use its arrays again.
    Outputs outputs = to_outputs(call, nb::cast<nb::dict>(result));
    for (NamedTensor& output : outputs.tensors) output.tensor = output.tensor.clone();
    return std::move(outputs.tensors);
  } catch (const Error& error) {
    throw properties::PortFailure(
        {.property = "output_type",
         .message = fmt::format("what the port returned is unreadable: {}", error.what())});
  }
}

properties::Callee callee(nb::handle function) {
  const bool needs_out = nb::cast<bool>(function.attr("needs_out"));
  const auto run = [=](properties::Invocation& invocation) {
    const bool makes_out = needs_out && invocation.out.empty();
    const std::vector<View> out = makes_out ? fresh_outputs(invocation) : invocation.out;
    const nb::gil_scoped_acquire locked;
    NamedTensors outputs;
    try {
      outputs = call_port(function, invocation, out);
    } catch (const nb::python_error& error) {
      if (!error.matches(nb::module_::import_("npuref._core").attr("Skip")))
        throw Interrupted{std::current_exception()};
      throw properties::Unsupported(nb::str(error.value()).c_str());
    }
    for (std::size_t i = 0; makes_out && i < out.size(); ++i) {
      if (out[i].storage.has_data())
        outputs.push_back({invocation.call.signature().outputs[i].name, out[i].dense()});
    }
    return outputs;
  };
  return {.run = run, .takes_strides = true, .takes_out = nb::cast<bool>(function.attr("takes_out"))};
}

// None leaves the default.
template <class T>
void read(const nb::dict& given, const char* name, T& value, const char* kind) {
  if (!given[name].is_none() && !nb::try_cast(given[name], value))
    throw Error(fmt::format("{} is {}; it must be {}", name, nb::repr(given[name]).c_str(), kind));
}

properties::PortOptions port_options(const Operator& op, const nb::dict& given) {
  properties::PortOptions options{.large = nb::cast<bool>(given["large"]),
                                  .failures = nb::cast<std::string>(given["failures"]),
                                  .only_case = nb::cast<std::string>(given["replay"]),
                                  .command = {"check_port"},
                                  .strict = nb::cast<bool>(given["strict"]),
                                  .huge = nb::cast<bool>(given["huge"])};
  cli::Selection selection{.operators = {op.name()}};
  std::string criterion = "derived";
  read(given, "cases", options.cases, "a whole number");
  read(given, "seed", options.seed, "a whole number from 0 up");
  read(given, "shrink_time", options.shrink_seconds, "a number of seconds");
  read(given, "shard", selection.shard, "text such as '2/8'");
  read(given, "soc", selection.soc, "a chip's name");
  read(given, "only", options.only, "a mapping, or conditions as text");
  read(given, "criterion", criterion, "a name");
  if (options.cases < 1) throw Error(fmt::format("cases is {}; it must be 1 or more", options.cases));
  if (!(options.shrink_seconds >= 0))
    throw Error(fmt::format("shrink_time is {}; it must be 0 or more", options.shrink_seconds));
  cli::selected_operators({.operators = {&op, 1}}, selection);  // refuses a chip that lacks the operator
  const cases::Domain parsed(op, options.only);                 // and a malformed condition
  options.soc = cli::selected_chip(selection, op);
  options.shard = cli::selected_shard(selection);
  options.criterion = verify::parse_criterion(criterion);
  return options;
}

nb::tuple check_port(const SharedOperator& op, nb::handle function, const nb::dict& given,
                     const cli::ReportFiles& files) {
  const properties::PortOptions options = port_options(*op, given);
  const properties::Callee port = callee(function);
  check_writable(files);
  verify::Result result = without_gil([&] { return properties::check_port(*op, port, options); });
  for (verify::Finding& finding : result.findings) {
    if (!finding.replay.empty())
      finding.replay = nb::cast<std::string>(function.attr("as_python")(finding.replay));
  }
  return conclude({options.seed, {std::move(result)}}, files);
}

}  // namespace

void bind_ports(nb::module_& module) {
  nb::exception<properties::Unsupported>(module, "Skip").attr("__doc__") =
      "A port raises this for a case that it does not implement.";
  nb::class_<View>(module, "View")
      .def_prop_ro("memory", storage_bytes)
      .def_prop_ro("dtype", [](const View& view) { return to_string(view.storage.dtype()); })
      .def_prop_ro("shape", [](const View& view) { return to_tuple(view.shape); })
      .def_prop_ro("strides", [](const View& view) { return to_tuple(view.strides); })
      .def_ro("offset", &View::offset);
  module.def("check_port", check_port);
}

}  // namespace npuref::python
