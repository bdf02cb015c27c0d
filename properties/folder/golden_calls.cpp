#include "npuref/properties/folder/golden_calls.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/convert.h"
#include "npuref/properties/shapes/golden_conventions.h"
#include "npuref/reference/reference.h"

namespace npuref::shape_check {
namespace {

constexpr double kSecondsForOneCall = 120;
constexpr std::int64_t kMostConstantValues = 1 << 16;

std::optional<DType> our_dtype(std::int32_t number) { return find_dtype(std::int64_t{number}); }

bool is_real(DType dtype) { return is_floating(dtype) && bit_width(dtype) >= 16; }

std::optional<AttributeType> type_of(const AttrDecl& attr) {
  switch (attr.value.kind) {
    case AttrKind::kInt: return names_dtype(attr.name) ? AttributeType::DType : AttributeType::Int;
    case AttrKind::kType: return AttributeType::DType;
    case AttrKind::kFloat: return AttributeType::Float;
    case AttrKind::kBool: return AttributeType::Bool;
    case AttrKind::kString: return AttributeType::String;
    case AttrKind::kListFloat: return AttributeType::FloatList;
    case AttrKind::kListInt:
    case AttrKind::kListBool:
    case AttrKind::kListType: return AttributeType::IntList;
    default: return std::nullopt;
  }
}

void assign(const Attribute& value, AttrValue& attr) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) attr.ints = {*integer};
  if (const auto* flag = std::get_if<bool>(&value)) attr.ints = {*flag ? 1 : 0};
  if (const auto* real = std::get_if<double>(&value)) attr.floats = {static_cast<float>(*real)};
  if (const auto* text = std::get_if<std::string>(&value)) attr.strings = {*text};
  if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&value)) attr.ints = *integers;
  if (const auto* reals = std::get_if<std::vector<double>>(&value))
    attr.floats.assign(reals->begin(), reals->end());
}

// Floats are widened to estimate an error, but the operator's functions know only the declared dtypes.
void narrow_to_declared(const Interface& op, Case& c) {
  if (!matching_combinations(op, c).empty()) return;
  for (const Combination& combination : op.combinations) {
    Case other = c;
    for (std::size_t i = 0; i < c.inputs.size(); ++i) {
      for (Operand& operand : other.inputs[i]) {
        const Allowed& allowed = combination.inputs[i];
        const auto real = [](std::int32_t dtype) { return is_real(our_dtype(dtype).value_or(DType::Bool)); };
        const auto declared = std::ranges::find_if(allowed.dtypes, real);
        if (real(operand.dtype) && !allowed.admits(operand.dtype) && declared != allowed.dtypes.end()) {
          operand.dtype = *declared;
        }
      }
    }
    if (matching_combinations(op, other).empty()) continue;
    c = std::move(other);
    return;
  }
}

}  // namespace

Signature signature_of(const Interface& op) {
  Signature signature{.name = op.name(), .summary = "A user's operator, computed by its golden"};
  for (const ParamDecl& input : op.inputs) {
    InputSpec& spec =
        signature.inputs.emplace_back(InputSpec{.name = input.name, .shapes_outputs = input.value_dependent});
    if (input.presence != Presence::kRequired) {
      spec.arity = input.presence == Presence::kOptional ? Arity::Optional : Arity::List;
    }
    for (const Combination& combination : op.combinations) {
      for (const std::int32_t number : combination.inputs[signature.inputs.size() - 1].dtypes) {
        const std::optional<DType> dtype = our_dtype(number);
        if (dtype && std::ranges::count(spec.dtypes, *dtype) == 0) spec.dtypes.push_back(*dtype);
      }
    }
    if (spec.dtypes.empty()) spec.dtypes.assign(all_dtypes().begin(), all_dtypes().end());
  }
  for (const ParamDecl& output : op.outputs) {
    if (output.presence == Presence::kDynamic) {
      throw Error(fmt::format("{}: output {} is a list, and npuref judges only single outputs", op.name(),
                              output.name));
    }
    // An output that changes an input in place has the input's name, and files need to tell the two apart.
    const bool in_place = signature.find_input(output.name).has_value();
    signature.outputs.push_back({in_place ? output.name + "_out" : output.name, "as the golden gives it"});
  }
  for (const AttrDecl& attr : op.attrs) {
    if (const std::optional<AttributeType> type = type_of(attr)) {
      signature.attributes.push_back(
          {.name = attr.name,
           .type = *type,
           .default_value = attr.has_default ? to_attribute(attr.value) : Attribute(),
           .meaning = "from the definition",
           .required = attr.required && !attr.has_default});
    } else if (attr.required) {
      throw Error(
          fmt::format("{}: attribute {} is of a kind that a case file cannot hold", op.name(), attr.name));
    }
  }
  return signature;
}

Call GoldenCalls::to_call(const Operator& op, const Case& c) const {
  Call call(op);
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    for (const Operand& operand : c.inputs[i]) {
      const std::optional<DType> dtype = our_dtype(operand.dtype);
      if (!dtype) throw Error(fmt::format("npuref does not compute with {}", dtype_name(operand.dtype)));
      call.list(i).push_back(operand.constant ? from_doubles(*dtype, operand.dims,
                                                             {operand.values.begin(), operand.values.end()})
                                              : Tensor::placeholder(*dtype, operand.dims));
    }
  }
  for (std::size_t i = 0; i < c.attrs.size(); ++i) {
    const AttrDecl& attr = subject_.op().attrs[i];
    if (type_of(attr)) call.set_attribute(attr.name, to_attribute(c.attrs[i]));
  }
  return call;
}

Case GoldenCalls::to_case(const Call& call) const {
  const Interface& op = subject_.op();
  Case c = plain_case(op, {});
  if (call.soc() != Soc::Any) c.soc = to_string(call.soc());
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    c.inputs[i].clear();
    for (const Tensor& tensor : call.list(i)) {
      Operand& operand = c.inputs[i].emplace_back(
          Operand{.dtype = static_cast<std::int32_t>(tensor.dtype()), .dims = tensor.shape()});
      if (formats_ && !formats_->inputs[i].empty()) operand.format = formats_->inputs[i][0].format;
      operand.constant = op.inputs[i].value_dependent && tensor.size() <= kMostConstantValues;
      for (const double value : operand.constant ? to_doubles(tensor) : std::vector<double>()) {
        operand.values.push_back(std::abs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : 0);
      }
    }
  }
  for (std::size_t i = 0; i < op.attrs.size(); ++i) {
    if (type_of(op.attrs[i])) assign(call.attribute(op.attrs[i].name), c.attrs[i]);
  }
  narrow_to_declared(op, c);
  return c;
}

std::vector<DType> GoldenCalls::dtypes_for(const Case& c) {
  const Interface& op = subject_.op();
  const Answer answer =
      op.registration.has_dtype_function ? subject_.dtypes(c) : Answer{.ending = Ending::kRefused};
  const std::vector<const Combination*> combinations = matching_combinations(op, c);
  std::vector<DType> dtypes;
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    const auto allows_it = [&](const Combination* combination) {
      return combination->outputs[i].admits(answer.outputs[i].dtype);
    };
    const bool inferred = answer.ending == Ending::kAccepted && answer.outputs[i].written &&
                          std::ranges::any_of(combinations, allows_it);
    const std::int32_t number = inferred ? answer.outputs[i].dtype : declared_dtype(op, c, i);
    if (!our_dtype(number)) {
      throw reference::NoVerdict(fmt::format("{} is {}, which npuref does not compute with",
                                             op.outputs[i].name, dtype_name(number)));
    }
    dtypes.push_back(*our_dtype(number));
  }
  return dtypes;
}

std::vector<DType> GoldenCalls::output_dtypes(const Call& call) {
  const std::scoped_lock lock(mutex_);
  return dtypes_for(to_case(call));
}

golden::Request GoldenCalls::request_for(const Call& call, const Case& c) {
  golden::Request request = to_request(subject_.op(), c);
  request.with_data = true;
  request.seconds = kSecondsForOneCall;
  std::optional<DType> widened;
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    for (std::size_t k = 0; const Tensor& tensor : call.list(i)) {
      golden::Array& array = request.inputs[i].arrays[k++];
      if (array.dtype != to_string(tensor.dtype())) widened = tensor.dtype();
      array.dtype = to_string(tensor.dtype());
      array.data = tensor;
      std::tie(array.low, array.high) = std::pair(-2, 2);  // TTK's default range
    }
  }
  for (golden::Setting& setting : request.attributes) {
    if (call.signature().find_attribute(setting.name)) setting.value = call.attribute(setting.name);
  }
  for (std::size_t i = 0; const DType dtype : dtypes_for(c)) {
    request.outputs[i++].arrays[0].dtype = to_string(is_real(dtype) ? widened.value_or(dtype) : dtype);
  }
  return request;
}

golden::Reply GoldenCalls::ask(const golden::Request& request) {
  golden::Reply reply = golden_.call(request);
  if (!reply.missing_module.empty())
    throw reference::NoVerdict(golden::missing_module_advice(reply.missing_module));
  if (reply.failure.empty()) return reply;
  throw reference::NoVerdict(fmt::format("the golden fails at {}: {}",
                                         reply.lines.empty() ? golden_.location() : reply.lines.back(),
                                         reply.failure));
}

NamedTensors GoldenCalls::run(const Call& call) {
  const std::scoped_lock lock(mutex_);
  const Case c = to_case(call);
  const Answer inferred = subject_.shapes(c);
  if (inferred.ending == Ending::kRefused) {
    throw reference::NoVerdict("the shape function refuses the call" +
                               (inferred.message.empty() ? "" : ": " + inferred.message));
  }
  const golden::Reply reply = ask(request_for(call, c));
  NamedTensors outputs;
  for (std::size_t i = 0; i < std::min(reply.outputs.size(), call.signature().outputs.size()); ++i) {
    if (!reply.outputs[i]) continue;
    const std::string& name = call.signature().outputs[i].name;
    Tensor tensor = reply.outputs[i]->data;
    if (!find_dtype(reply.outputs[i]->dtype)) {
      throw reference::NoVerdict(fmt::format("the golden gives {} as {}, which npuref does not compute with",
                                             name, reply.outputs[i]->dtype));
    }
    // Goldens may flatten, but a kernel's output has the shape that was inferred for it.
    if (i < inferred.outputs.size() && inferred.outputs[i].written && is_concrete(inferred.outputs[i].dims) &&
        likeness(inferred.outputs[i].dims, static_cast<std::int32_t>(tensor.dtype()), *reply.outputs[i]) !=
            Likeness::Different) {
      tensor = tensor.reinterpreted(tensor.dtype(), inferred.outputs[i].dims);
    }
    outputs.push_back({name, std::move(tensor)});
  }
  return outputs;
}

void GoldenCalls::prepare(Call& call, std::uint32_t seed) {
  const std::scoped_lock lock(mutex_);
  golden::Request request = request_for(call, to_case(call));
  request.make_inputs = request.only_inputs = true;
  request.seed = seed;
  const golden::Reply reply = ask(request);
  for (std::size_t i = 0; i < reply.inputs.size(); ++i) {
    for (std::size_t k = 0; k < std::min(reply.inputs[i].arrays.size(), call.list(i).size()); ++k) {
      const Tensor& made = reply.inputs[i].arrays[k].data;
      Tensor& given = call.list(i)[k];
      if (!made.has_data()) continue;
      // As TTK does, take the values and keep the type.
      const Shape shape = made.size() == given.size() ? given.shape() : made.shape();
      given = made.dtype() == given.dtype() ? made.reinterpreted(made.dtype(), shape)
                                            : from_doubles(given.dtype(), shape, to_doubles(made));
    }
  }
}

}  // namespace npuref::shape_check
