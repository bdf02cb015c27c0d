#include "npuref/python/bound_call.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "npuref/core/error.h"
#include "npuref/io/arguments.h"
#include "npuref/io/tensor_file.h"
#include "npuref/io/tensor_text.h"
#include "npuref/io/text.h"
#include "npuref/python/gil.h"
#include "npuref/runtime/operators.h"

namespace npuref::python {
namespace {

// What fits no attribute becomes text, for the call to refuse by name.
Attribute to_attribute(const AttributeSpec& spec, nb::handle value) {
  std::int64_t integer = 0;
  double real = 0;
  if (nb::isinstance<nb::bool_>(value) && spec.type == AttributeType::Bool) return nb::cast<bool>(value);
  if (std::vector<std::int64_t> list; spec.type == AttributeType::IntList && nb::try_cast(value, list))
    return list;
  if (std::vector<double> list; spec.type == AttributeType::FloatList && nb::try_cast(value, list))
    return list;
  if (PyIndex_Check(value.ptr()) != 0 && nb::try_cast(value, integer)) return integer;
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (spec.type == AttributeType::Float && nb::try_cast(value, real)) return real;
  if (spec.type == AttributeType::DType) return nb::cast<std::string>(call_helper("dtype_name", value));
  return nb::repr(value).c_str();
}

bool is_text(nb::handle value) {
  static const nb::handle kPathMethod = PyUnicode_InternFromString("__fspath__");
  return nb::isinstance<nb::str>(value) || (!Array::is_one(value) && nb::hasattr(value, kPathMethod));
}

// As a VALUE of the command line, where a file's path has "@" before it.
std::string text_of(nb::handle value) {
  const auto text = nb::cast<std::string>(nb::module_::import_("os").attr("fsdecode")(value));
  std::error_code none;
  const bool is_path = !nb::isinstance<nb::str>(value) || std::filesystem::exists(text, none) ||
                       (text.find_first_of("@[") == std::string::npos && text.find('.') != std::string::npos);
  return is_path ? "@" + text : text;
}

// Of a file that holds a whole list, as items 0, 1, ... or under names such as go.0.
std::size_t members_in(const std::string& list, const std::string& text) {
  if (!text.starts_with('@')) throw Error("it must be a list, or a file that holds one");
  const NamedTensors all = io::read_output_bundle(text.substr(1), {.outputs = {{list + ".0"}}});
  return std::ranges::count_if(all, [&](const NamedTensor& item) {
    return item.name.starts_with(list + ".") || io::parse_number<int>(item.name);
  });
}

std::vector<std::optional<Array>> given_outputs(const Signature& signature, nb::handle out) {
  std::vector<std::optional<Array>> arrays(signature.outputs.size());
  if (out.is_none()) return arrays;
  const bool several = nb::isinstance<nb::tuple>(out) || nb::isinstance<nb::list>(out);
  const nb::tuple values = several ? nb::tuple(out) : nb::make_tuple(out);
  if (values.size() > arrays.size()) {
    throw Error(
        fmt::format("{} has {} outputs, but out has {}", signature.name, arrays.size(), values.size()));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    try {
      if (!values[i].is_none()) arrays[i] = Array::output(values[i]);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: out for {}: {}", signature.name, signature.outputs[i].name, error.what()));
    }
  }
  return arrays;
}

}  // namespace

SharedOperator built_in(const Operator& op) {
  return {&op, [](const Operator*) {}};
}

std::string python_name(const Operator& op, const std::string& operand) {
  return find_operator(op.name()) == &op ? snake_case(operand) : operand;
}

BoundCall::BoundCall(SharedOperator op, const nb::tuple& inputs, const nb::dict& operands)
    : op_(std::move(op)), call_(*op_) {
  const Signature& signature = call_.signature();
  const auto misuse = [&](const std::string& text) {
    return nb::type_error((signature.name + text).c_str());
  };
  if (inputs.size() > signature.inputs.size())
    throw misuse(fmt::format(" has {} inputs, but {} are given", signature.inputs.size(), inputs.size()));
  for (std::size_t position = 0; position < inputs.size(); ++position) set_input(position, inputs[position]);
  std::vector<std::size_t> named;
  for (const auto [key, value] : operands) {
    const auto name = nb::cast<std::string_view>(key);
    const auto attribute = signature.find_attribute(name);
    const auto input = attribute ? std::nullopt : signature.find_input(name);
    if (!attribute && !input) throw misuse(fmt::format(" has no input or attribute '{}'", name));
    const std::size_t place = attribute ? signature.inputs.size() + *attribute : *input;
    if (place < inputs.size() || std::ranges::count(named, place) > 0)
      throw misuse(fmt::format(": {} is given twice", name));
    named.push_back(place);
    if (!attribute) {
      set_input(place, value);
    } else if (!value.is_none()) {
      call_.set_attribute(*attribute, to_attribute(signature.attributes[*attribute], value));
    }
  }
}

void BoundCall::set_input(std::size_t position, nb::handle value) {
  if (value.is_none()) return;
  if (call_.signature().inputs[position].arity != Arity::List) return add_input(position, value);
  const std::string& name = call_.signature().inputs[position].name;
  if (!is_text(value)) {
    if (!nb::isinstance<nb::iterable>(value))
      throw Error(fmt::format("{}: {} must be a list of arrays", op_->name(), name));
    for (const nb::handle member : value) add_input(position, member);
    return;
  }
  const std::size_t count =
      io::at_place(op_->name() + ": " + name, [&] { return members_in(name, text_of(value)); });
  for (std::size_t i = 0; i < count; ++i) add_input(position, value);
}

void BoundCall::add_input(std::size_t position, nb::handle value) {
  const InputSpec& spec = call_.signature().inputs[position];
  std::vector<Tensor>& given = call_.list(position);
  try {
    if (is_text(value)) {
      given.push_back(io::parse_tensor_value(member_name(spec, given.size()), text_of(value)));
      return;
    }
    const Packed* packed = nb::isinstance<Packed>(value) ? nb::inst_ptr<Packed>(value) : nullptr;
    const Array array = packed != nullptr ? Array::from(packed->bytes) : Array::from(value, spec.dtypes);
    arrays_.push_back(array.object());
    if (array.framework() == Framework::Torch) framework_ = Framework::Torch;
    if (!device_) device_ = array.device();
    given.push_back(packed != nullptr
                        ? array.read().reinterpreted(io::parse_dtype(packed->dtype), packed->shape)
                        : array.read());
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}: {}: {}", call_.signature().name, member_name(spec, given.size()), error.what()));
  }
}

void BoundCall::require_soc(std::string_view soc) {
  call_.set_soc(soc == "some" ? Soc::Any : parse_soc(soc));
  if (call_.soc() == Soc::Any && soc != "some") return;
  infer(call_);  // limits are stated for valid calls
  const std::vector<std::string> broken = device_limits(call_, call_.soc());
  if (broken.empty()) return;
  throw Error(fmt::format("{}: the call is beyond the chip; {}", op_->name(), fmt::join(broken, "; ")));
}

nb::list BoundCall::run(nb::handle out, Backend backend) const {
  const OutputTypes types = validate_for_run(call_);
  std::vector<std::optional<Array>> arrays = given_outputs(call_.signature(), out);
  std::vector<Tensor> targets(types.size());
  std::vector<OutputMemory> given;
  std::uint64_t fresh = 0;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (!types[i].produced) continue;
    if (arrays[i]) {
      given.push_back(arrays[i]->memory(call_.signature().outputs[i].name));
    } else {
      arrays[i] = Array::allocate(framework_, types[i].dtype, types[i].shape);
      fresh |= 1U << i;
    }
    targets[i] = arrays[i]->target();
  }
  check_disjoint(op_->name(), given);
  without_gil([&] { run_inferred(call_, types, targets, backend); });
  nb::list results;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (!types[i].produced) {
      results.append(nb::none());
      continue;
    }
    arrays[i]->write(targets[i]);
    const nb::object& result = arrays[i]->object();
    results.append(device_ && (fresh >> i & 1) != 0 ? result.attr("to")(device_) : result);
  }
  return results;
}

nb::list attributes_of(const Call& call) {
  nb::list values;
  for (std::size_t i = 0; i < call.signature().attributes.size(); ++i)
    values.append(to_python(call.attribute(i)));
  return values;
}

nb::object to_python(const Attribute& value) {
  return std::visit(
      []<class T>(const T& held) -> nb::object {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nb::none();
        } else if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string>) {
          return nb::cast(held);
        } else {
          return nb::tuple(nb::cast(held));  // NumPy takes several axes only as a tuple
        }
      },
      value);
}

}  // namespace npuref::python
