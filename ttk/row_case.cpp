#include "npuref/ttk/row_case.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "npuref/cases/choices.h"
#include "npuref/io/arguments.h"
#include "npuref/io/forms.h"
#include "npuref/io/tensor_file.h"
#include "npuref/io/tensor_text.h"
#include "npuref/io/text.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"
#include "npuref/ttk/range_data.h"
#include "npuref/ttk/replay.h"
#include "npuref/ttk/token_buffers.h"

namespace npuref::ttk {
namespace {

bool names_chip(std::string_view name, Soc soc) {
  // The 950 was first called 910_95, and Atlas A3's 910_93 runs the 910B's kernels.
  const auto begins = [&](std::string_view series) {
    return same_name(name.substr(0, series.size()), series);
  };
  return begins(to_string(soc)) || begins(soc == Soc::Ascend950 ? "ascend910_95" : "ascend910_93");
}

bool allows(const io::TtkRow& row, Soc soc) {
  bool restricted = false;
  bool included = false;
  for (const std::string_view entry : row.soc_series) {
    const bool excludes = entry.starts_with('-');
    if (excludes && names_chip(entry.substr(1), soc)) return false;
    restricted |= !excludes;
    included |= names_chip(entry, soc);
  }
  return included || !restricted;
}

Tensor placeholder_of(const io::TtkTensor& tensor) {
  return Tensor::placeholder(io::parse_dtype(tensor.dtype), tensor.shape);
}

void set_input_types(Call& call, const io::TtkRow& row) {
  const std::vector<InputSpec>& inputs = call.signature().inputs;
  for (std::size_t position = 0; position < row.inputs.size(); ++position) {
    for (const io::TtkTensor& tensor : row.inputs[position].tensors) {
      if (position >= inputs.size() || inputs[position].cpu_only) {
        throw Error(fmt::format("{} has no input {}", call.signature().name, position));
      }
      call.list(position).push_back(placeholder_of(tensor));
    }
  }
}

void collect_numbers(const io::Literal& literal, std::vector<std::string_view>& numbers) {
  if (!literal.is_sequence()) numbers.push_back(literal.text);
  for (const io::Literal& item : literal.items) collect_numbers(item, numbers);
}

// An ACLNN integer array has no tensor in the row.
void set_input_values(Call& call, std::size_t position, const io::Literal& values) {
  if (values.is_none()) return;
  std::vector<std::string_view> numbers;
  collect_numbers(values, numbers);
  std::vector<Tensor>& given = call.list(position);
  if (given.size() > 1) throw Error("a list's values cannot be given in attributes");
  if (given.empty()) {
    given.push_back(Tensor::placeholder(call.signature().inputs[position].dtypes[0], {std::ssize(numbers)}));
  }
  given[0] = io::parse_values(given[0], numbers);
}

// Gives the attributes that the row sets.
std::set<std::size_t> set_attributes(Call& call, const io::TtkRow& row) {
  constexpr std::string_view kOptional = "Optional";
  const Signature& signature = call.signature();
  std::set<std::size_t> given;
  for (const auto& attribute : row.attributes) {
    std::string_view name = attribute.first;
    const io::Literal& value = attribute.second;
    if (name.ends_with(kOptional)) name.remove_suffix(kOptional.size());
    io::at_place("attribute " + io::excerpt(attribute.first), [&] {
      if (const auto input = signature.find_input(name)) return set_input_values(call, *input, value);
      if (value.is_none()) return;
      io::set_attribute_from_text(call, name, value.items.empty() ? value.text : io::to_python(value));
      given.insert(*signature.find_attribute(name));
    });
  }
  return given;
}

bool produces_row_outputs(const Call& call, const io::TtkRow& row) {
  if (!call.op().rules) return true;
  const OutputTypes types = infer(call);
  for (std::size_t i = 0; i < std::min(types.size(), row.outputs.size()); ++i) {
    if (!row.outputs[i].tensors.empty() && !types[i].produced) return false;
  }
  return true;
}

// The ACLNN API has no out_flag: passing the optional outputs asks for them.
void request_outputs(Call& call, const io::TtkRow& row, const std::set<std::size_t>& given) {
  const std::optional<std::size_t> flag = call.signature().find_attribute("out_flag");
  if (row.aclnn && flag && !given.contains(*flag) && !produces_row_outputs(call, row))
    call.set_attribute(*flag, 1);
}

void check_size(const Call& call, std::int64_t max_bytes) {
  double bytes = 0;
  for (const NamedTensor& input : call.named_inputs()) {
    bytes += static_cast<double>(
        io::at_place(input.name, [&] { return byte_size(input.tensor.dtype(), input.tensor.shape()); }));
  }
  if (bytes > max_bytes)
    throw Error(fmt::format("its inputs take {:.0f} bytes; the limit is {}", bytes, max_bytes));
}

Tensor read_tensor(const std::string& file, const std::string& name, const Tensor& type) {
  std::error_code no_such_file;
  if (!std::filesystem::is_regular_file(file, no_such_file)) {
    throw Error(
        fmt::format("there is no file {} for {}; as in TTK, a relative path starts at the current directory",
                    io::excerpt(file), name));
  }
  const Tensor saved = io::read_output_file(file, name, type);
  return io::at_place(file, [&] { return io::retype(saved, type.dtype(), type.shape()).tensor; });
}

// As in TTK, files replace both the ranges and any values in attributes.
void read_inputs(Call& call, const io::TtkRow& row) {
  if (!names_files(row.inputs)) return;
  if (!is_replayable(call.signature()))
    throw Error(call.signature().name + " reads buffers through pointers, which files cannot set");
  for (std::size_t position = 0; position < row.inputs.size(); ++position) {
    for (std::size_t member = 0; const io::TtkTensor& tensor : row.inputs[position].tensors) {
      const std::string name = member_name(call.signature().inputs[position], member);
      if (tensor.file.empty()) throw Error("the row names files for its inputs, but none for " + name);
      call.list(position)[member++] = read_tensor(tensor.file, name, placeholder_of(tensor));
    }
  }
}

NamedTensors read_goldens(const Call& call, const io::TtkRow& row) {
  if (!names_files(row.outputs)) return {};
  if (!names_files(row.inputs))
    throw Error("the row names files of golden outputs, but none of the inputs that they belong to");
  NamedTensors goldens;
  for (const auto& [name, type] : inferred_outputs(call)) {
    const std::size_t position = output_position(call.signature(), name);
    if (position >= row.outputs.size()) continue;
    for (const io::TtkTensor& tensor : row.outputs[position].tensors) {
      if (!tensor.file.empty()) goldens.push_back({name, read_tensor(tensor.file, name, type)});
    }
  }
  return goldens;
}

void draw_inputs(Call& call, const io::TtkRow& row, std::uint64_t seed) {
  cases::Random random(seed, row.name, 0);
  for (std::size_t position = 0; const InputSpec& input : call.signature().inputs) {
    for (std::size_t member = 0; Tensor & tensor : call.list(position)) {
      if (tensor.has_data()) continue;
      const io::TtkRange whole_bytes{0, 255};
      const io::TtkRange range = !input.cpu_only ? row.inputs[position].tensors[member++].range
                                 : tensor.dtype() == DType::UInt8 ? whole_bytes
                                                                  : io::TtkRange{};
      if (input.shapes_outputs && range.low != range.high) {
        throw Error(
            fmt::format("{0} cannot be random; give its values in attributes, as '{0}': [...]", input.name));
      }
      tensor = draw_tensor(tensor, range, random.next());
    }
    ++position;
  }
}

void warn_of_output_types(RowCase& result, const OutputTypes& types, const io::TtkRow& row) {
  for (std::size_t i = 0; i < std::min(types.size(), row.outputs.size()); ++i) {
    for (const io::TtkTensor& stated : row.outputs[i].tensors) {
      if (!types[i].produced ||
          (stated.shape == types[i].shape && find_dtype(stated.dtype) == types[i].dtype))
        continue;
      result.warnings.push_back(fmt::format(
          "the row gives {} as {} {}, but it is {}", result.call.signature().outputs[i].name,
          io::excerpt(stated.dtype), to_string(stated.shape), type_string(types[i].dtype, types[i].shape)));
    }
  }
}

}  // namespace

bool names_files(const std::vector<io::TtkSlot>& slots) {
  return std::ranges::any_of(slots, [](const io::TtkSlot& slot) {
    return std::ranges::any_of(slot.tensors,
                               [](const io::TtkTensor& tensor) { return !tensor.file.empty(); });
  });
}

const Operator* operator_of(const io::TtkRow& row, std::span<const Operator> among) {
  for (const Operator& op : among) {
    if (row.is_for(op.name())) return &op;
  }
  return nullptr;
}

std::optional<Soc> chip_for(const Operator& op, const io::TtkRow& row, std::optional<Soc> wanted) {
  if (!wanted && op.signature.chips.empty()) return Soc::Any;
  for (const Soc soc : wanted ? std::vector{*wanted} : op.signature.chips) {
    if (soc == Soc::Any || allows(row, soc)) return soc;
  }
  return std::nullopt;
}

RowCase to_case(const Operator& op, const io::TtkRow& row, Soc soc, std::uint64_t seed,
                std::int64_t max_bytes) {
  if (!row.error.empty()) throw Error(row.error);
  if (!row.obstacle.empty()) throw Error(row.obstacle);
  return io::at_place(fmt::format("line {}", row.line), [&] {
    RowCase result{Call(op)};
    Call& call = result.call.set_soc(soc);
    set_input_types(call, row);
    request_outputs(call, row, set_attributes(call, row));
    read_inputs(call, row);
    if (op.rules) infer(call);
    declare_token_buffers(call);
    check_size(call, max_bytes);
    draw_inputs(call, row, seed);
    schedule_token_buffers(call);
    const OutputTypes types = validate_for_run(call);
    result.warnings = device_limits(call, soc);
    result.warnings.insert(result.warnings.end(), row.warnings.begin(), row.warnings.end());
    result.goldens = read_goldens(call, row);
    if (op.rules) warn_of_output_types(result, types, row);
    return result;
  });
}

}  // namespace npuref::ttk
