#include "npuref/python/judging.h"

#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "npuref/io/case_file.h"
#include "npuref/io/tensor_file.h"
#include "npuref/io/text.h"
#include "npuref/judge/dump.h"
#include "npuref/python/gil.h"
#include "npuref/reference/reference.h"
#include "npuref/report/render.h"
#include "npuref/report/words.h"
#include "npuref/runtime/operators.h"

namespace npuref::python {
namespace {

// A case file's expected.*, without a copy.
struct Stored {
  NamedTensors tensors;
};

// `got` is a dict, the path of a file with all outputs, or None to judge the stored ones. With `picked`, an
// absent output is unjudged and no fault.
nb::tuple compare(const BoundCall& bound, const std::string& name, nb::handle got, bool picked,
                  std::string_view criterion, const Stored* stored, bool strict,
                  const cli::ReportFiles& files) {
  check_writable(files);
  const Call& call = bound.call();
  const NamedTensors expected = stored != nullptr ? stored->tensors : NamedTensors{};
  Outputs outputs;
  if (nb::isinstance<nb::str>(got))
    outputs.tensors = io::read_output_bundle(nb::cast<std::string>(got), call.signature());
  if (nb::isinstance<nb::dict>(got)) outputs = to_outputs(call, nb::cast<nb::dict>(got));
  const verify::Criterion decides = verify::parse_criterion(criterion);
  verify::Report judged;
  judged.results.push_back(without_gil([&] {
    return got.is_none() ? verify::compare_stored(name, call, expected, {decides})
                         : verify::compare_dump(name, call, outputs.tensors, {picked}, {decides, expected});
  }));
  if (got.is_none()) judged.results[0].notes.emplace_back("only the case's own expected.* were judged");
  if (strict) judged.make_strict();
  return conclude(judged, files);
}

class TrueValues final : public reference::Sink {
 public:
  explicit TrueValues(std::size_t count) : outputs(count) {}

  void declare(std::size_t output, DType, Shape shape, Rounding) override {
    outputs[output] = Tensor::allocate(DType::Float64, std::move(shape));
  }
  void put(std::size_t output, std::int64_t offset, std::span<const double> values,
           std::span<const double>) override {
    std::ranges::copy(values, outputs[output].as_mutable<double>().begin() + offset);
  }
  bool wants_bounds() const override { return false; }

  std::vector<Tensor> outputs;
};

nb::list true_values(const BoundCall& bound) {
  const Operator& op = bound.call().op();
  TrueValues values(validate_for_run(bound.call()).size());
  without_gil([&] { op.reference(bound.call(), values); });
  nb::list arrays;
  for (const Tensor& tensor : values.outputs) {
    arrays.append(tensor.has_data() ? Array::copy_of(Framework::NumPy, tensor).object() : nb::none());
  }
  return arrays;
}

}  // namespace

Outputs to_outputs(const Call& call, const nb::dict& values) {
  Outputs outputs;
  for (const auto& item : values) {
    const auto name = nb::cast<std::string>(item.first);
    const nb::handle value = item.second;
    const std::size_t position = output_position(call.signature(), name);
    const Tensor tensor = io::at_place(call.op().name() + ": " + name, [&] {
      if (nb::isinstance<nb::str>(value)) {
        const OutputType type = without_gil([&] { return output_types(call)[position]; });
        return io::read_output_file(nb::cast<std::string>(value), name,
                                    Tensor::placeholder(type.dtype, type.shape));
      }
      const Array array = Array::from(value);
      outputs.arrays.push_back(array.object());
      return array.read();
    });
    // torch's operators give an empty tensor for an output that they do not produce.
    if (tensor.size() == 0 && call.op().rules && !infer(call)[position].produced) continue;
    io::add_output(outputs.tensors, call.signature(), name, tensor);
  }
  return outputs;
}

nb::tuple conclude(const verify::Report& report, const cli::ReportFiles& files) {
  cli::finish(report, files);
  const verify::Result& result = report.results[0];
  nb::list warnings;
  for (const verify::Finding& finding : result.findings) {
    if (finding.severity == verify::Severity::Warning)
      warnings.append(
          report::printable(fmt::format("{} [{}]: {}", result.name, finding.property, finding.message)));
  }
  std::vector<verify::Unjudged> avoidable = result.unjudged;
  std::erase_if(avoidable, [](const auto& gap) { return gap.weight == verify::Unjudged::Weight::Inherent; });
  for (const std::string& line : report::gap_lines(avoidable, nullptr))
    warnings.append(report::printable(fmt::format("{}: {}", result.name, line)));
  return nb::make_tuple(report::to_json(report), report::to_text(result), warnings);
}

void bind_judging(nb::module_& module, nb::class_<BoundCall>& call_class) {
  const nb::class_<Stored> stored_class(module, "Stored");
  module.def("read_case", [](const std::string& path) {
    io::CaseFile file = io::read_case(path, get_operator);
    SharedOperator op = built_in(file.call.op());
    return nb::make_tuple(BoundCall(std::move(op), std::move(file.call)), Stored{std::move(file.expected)});
  });
  nb::class_<cli::ReportFiles>(module, "ReportFiles").def(nb::init<std::string, std::string, std::string>());
  call_class.def("true_values", true_values)
      .def("compare", compare, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg());
}

}  // namespace npuref::python
