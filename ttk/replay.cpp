#include "npuref/ttk/replay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/io/csv.h"
#include "npuref/io/destination.h"
#include "npuref/io/literal.h"
#include "npuref/io/mapped_file.h"
#include "npuref/io/output_file.h"
#include "npuref/io/text.h"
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
  if (value.index() == 0) {
    // AttentionUpdate's counts list members, and a graph node must state it.
    return spec.name == "sp" ? Literal{Kind::Integer, std::to_string(call.list(std::size_t{0}).size())}
                             : Literal{};
  }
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
    const Literal value = attribute_literal(call, spec);
    if (!value.is_none()) dict.items.insert(dict.items.end(), {string_literal(spec.name), value});
  }
  for (const InputSpec& input : call.signature().inputs) {
    if (!input.shapes_outputs || !call.has_input(input.name)) continue;
    Literal values{Kind::Sequence};
    for (const double value : to_doubles(call.input(input.name)))
      values.items.push_back({Kind::Real, fmt::format("{:.17g}", value)});
    dict.items.insert(dict.items.end(), {string_literal(input.name), values});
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

io::FileKind our_csv() {
  return {"a CSV that gen --ttk wrote",
          [](const io::Bytes& bytes) { return bytes.text().starts_with(csv_header()); }};
}

std::string_view name_in(std::string_view row) { return row.substr(0, row.find(',')); }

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

ReplayWriter::ReplayWriter(io::FolderUpdate& folder, const cases::Shard& shard)
    : folder_(&folder),
      csv_(folder.directory() /
           (shard.count == 1 ? "npuref_cases.csv" : fmt::format("npuref_cases_{}.csv", shard.index))) {
  io::check_destination(csv_, our_csv());
}

void ReplayWriter::add(const std::string& name, const Call& call, const NamedTensors& expected) {
  folder_->add(name, [&](const fs::path& directory) {
    io::make_directories(directory);
    write_inputs(directory, call);
    write_goldens(directory, call.signature(), expected);
  });
  rows_.push_back(csv_row(name, call));
  if (!is_replayable(call.signature())) not_replayable_.insert(call.signature().name);
}

void ReplayWriter::write_csv() const {
  io::check_destination(csv_, our_csv());
  const io::Bytes older = fs::is_regular_file(csv_) ? io::map_unlogged(csv_) : io::Bytes{};
  std::map<std::string_view, std::string_view> kept;
  for (const std::string_view row : io::split(older.text(), '\n')) kept.emplace(name_in(row), row);
  std::string text = older.data.empty() ? csv_header() : std::string(io::trim(older.text())) + '\n';
  for (const std::string& row : rows_) {
    const auto same_name = kept.find(name_in(row));
    if (same_name == kept.end()) {
      text += row;
    } else if (same_name->second != io::trim(row)) {
      throw Error(fmt::format(
          "{} has another row named {}, so nothing was written; name another directory, or empty this one",
          csv_.string(), name_in(row)));
    }
  }
  io::write_file(csv_, text);
}

std::string ReplayWriter::instructions() const {
  std::string text =
      fmt::format("For TTK: -i {} --manual-data-dirs {}\n", csv_.string(), folder_->directory().string());
  for (const std::string& op : not_replayable_) {
    text += fmt::format(
        "warning: {} reads buffers through pointers, which TTK's replay cannot set; run its case files "
        "through a port of your own\n",
        op);
  }
  return text;
}

bool is_replayable(const Signature& signature) {
  return std::ranges::none_of(signature.inputs, &InputSpec::cpu_only);
}

}  // namespace npuref::ttk
