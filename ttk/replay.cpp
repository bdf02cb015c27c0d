#include "npuref/ttk/replay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/io/csv.h"
#include "npuref/io/literal.h"
#include "npuref/io/mapped_file.h"
#include "npuref/io/output_file.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/runtime/run.h"

namespace npuref::ttk {
namespace {

namespace fs = std::filesystem;
using io::Literal;
using Kind = Literal::Kind;

Literal string_literal(std::string_view text) { return {Kind::String, std::string(text)}; }

Literal integers(std::span<const std::int64_t> values) {
  Literal tuple{Kind::Sequence};
  for (const std::int64_t value : values) tuple.items.push_back({Kind::Integer, std::to_string(value)});
  return tuple;
}

// Our signatures let plain bytes stand for an 8-bit float, but an operator's definition does not.
DType device_dtype(const InputSpec& input, const Tensor& tensor) {
  const bool scale_codes =
      tensor.dtype() == DType::UInt8 && std::ranges::count(input.dtypes, DType::Float8E8M0) > 0;
  return scale_codes ? DType::Float8E8M0 : tensor.dtype();
}

struct Operands {
  Literal shapes{Kind::Sequence};
  Literal dtypes{Kind::Sequence};

  void add(DType dtype, const Shape& shape) {
    shapes.items.push_back(integers(shape));
    dtypes.items.push_back(string_literal(to_string(dtype)));
  }
};

Operands inputs_of(const Call& call) {
  Operands slots;
  for (const InputSpec& input : call.signature().inputs) {
    if (input.cpu_only) continue;
    Operands members;
    for (const Tensor& tensor : call.list(input.name))
      members.add(device_dtype(input, tensor), tensor.shape());
    if (members.shapes.items.empty())
      members = {{Kind::Sequence, "", {Literal{}}},
                 {Kind::Sequence, "", {string_literal(to_string(input.dtypes[0]))}}};
    slots.shapes.items.push_back(input.arity == Arity::List ? members.shapes : members.shapes.items[0]);
    slots.dtypes.items.push_back(input.arity == Arity::List ? members.dtypes : members.dtypes.items[0]);
  }
  return slots;
}

Operands outputs_of(const Call& call) {
  Operands slots;
  for (std::size_t i = 0; const OutputType& type : output_types(call)) {
    if (!call.signature().outputs[i++].cpu_only) slots.add(type.dtype, type.shape);
  }
  return slots;
}

Literal attribute_literal(const Call& call, const AttributeSpec& spec) {
  const Attribute& value = call.attribute(spec.name);
  // The one attribute with no default of its own counts list members, and a graph node must state it.
  if (value.index() == 0) return {Kind::Integer, std::to_string(call.list(std::size_t{0}).size())};
  if (spec.type == AttributeType::String) return string_literal(to_string(value));
  if (spec.type == AttributeType::Bool) return {Kind::Bool, call.flag(spec.name) ? "1" : "0"};
  if (spec.type == AttributeType::IntList || spec.type == AttributeType::FloatList) {
    return io::parse_literal(to_string(value));
  }
  std::string number = to_string(value);
  if (spec.type == AttributeType::Float && number.find_first_of(".en") == std::string::npos) number += ".0";
  return {Kind::Real, number};
}

Literal attributes_of(const Call& call) {
  Literal dict{Kind::Dict};
  for (const AttributeSpec& spec : call.signature().attributes) {
    dict.items.insert(dict.items.end(), {string_literal(spec.name), attribute_literal(call, spec)});
  }
  for (const InputSpec& input : call.signature().inputs) {
    if (!input.shapes_outputs) continue;
    dict.items.insert(dict.items.end(),
                      {string_literal(input.name), integers(call.input(input.name).as<std::int64_t>())});
  }
  return dict;
}

void write_bytes(const fs::path& path, const Tensor& tensor) {
  io::write_file(path, io::Bytes{tensor.bytes()}.text());
}

void write_inputs(const fs::path& directory, const Call& call) {
  for (int index = 0; const InputSpec& input : call.signature().inputs) {
    if (input.cpu_only) continue;
    if (!call.has_input(input.name))
      io::write_file(directory / fmt::format("input_{}_none.bin", index++), "");
    for (const Tensor& tensor : call.list(input.name)) {
      write_bytes(directory / fmt::format("input_{}_{}.bin", index++, to_string(device_dtype(input, tensor))),
                  tensor);
    }
  }
}

void write_goldens(const fs::path& directory, const Signature& signature, const NamedTensors& expected) {
  for (int index = 0; const OutputSpec& output : signature.outputs) {
    if (output.cpu_only) continue;
    const Tensor* golden = find_tensor(expected, output.name);
    if (golden == nullptr) {
      io::write_file(directory / fmt::format("golden_{}_none.bin", index++), "");
      continue;
    }
    const std::string shape =
        golden->shape().empty() ? "scalar" : fmt::to_string(fmt::join(golden->shape(), "x"));
    write_bytes(
        directory / fmt::format("golden_{}_{}__shape_{}.bin", index++, to_string(golden->dtype()), shape),
        *golden);
  }
}

bool is_replay_file(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  return entry.is_regular_file() &&
         (name.starts_with("input_") || name.starts_with("golden_") || name.starts_with("scalar_"));
}

}  // namespace

std::string csv_header() {
  return io::csv_line({"testcase_name", "op_name", "input_shapes", "input_dtypes", "output_shapes",
                       "output_dtypes", "attributes"});
}

std::string csv_row(const std::string& name, const Call& call) {
  const Operands inputs = inputs_of(call);
  const Operands outputs = outputs_of(call);
  return io::csv_line({name, snake_case(call.signature().name), to_python(inputs.shapes),
                       to_python(inputs.dtypes), to_python(outputs.shapes), to_python(outputs.dtypes),
                       to_python(attributes_of(call))});
}

void write_replay_directory(const fs::path& root, const std::string& name, const Call& call,
                            const NamedTensors& expected) {
  const fs::path target = root / name;
  const bool exists = fs::exists(fs::symlink_status(target));
  if (exists &&
      !(fs::is_directory(target) && std::all_of(fs::directory_iterator(target), {}, is_replay_file))) {
    throw Error(
        fmt::format("cannot write {}: it exists, and holds more than TTK's replay data", target.string()));
  }
  const io::TemporaryDirectory staging(root);
  io::make_directories(staging / "new");
  write_inputs(staging / "new", call);
  write_goldens(staging / "new", call.signature(), expected);
  if (exists) fs::rename(target, staging / "old");
  fs::rename(staging / "new", target);
}

bool is_replayable(const Signature& signature) {
  return std::ranges::none_of(signature.inputs, &InputSpec::cpu_only);
}

}  // namespace npuref::ttk
