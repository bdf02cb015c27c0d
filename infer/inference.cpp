#include "npuref/infer/inference.h"

#include <algorithm>

#include "npuref/infer/checker.h"

namespace npuref {
namespace {

void check_tensor(const Checker& check, const InputSpec& input, std::size_t index, const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  if (std::find(input.dtypes.begin(), input.dtypes.end(), tensor.dtype()) == input.dtypes.end()) {
    std::vector<std::string_view> allowed;
    allowed.reserve(input.dtypes.size());
    for (const DType dtype : input.dtypes) allowed.push_back(to_string(dtype));
    check.fail("dtype", "{} is {}; it must be {}", member_name(input, index), to_string(tensor.dtype()),
               fmt::join(allowed, " or "));
  }
  if (!is_well_formed(shape)) {
    check.fail("dims",
               "{} has shape {}; a dim must be -1 (unknown) or more, and only [-2] means unknown rank",
               member_name(input, index), shape);
  }
  if (is_concrete(shape) && !checked_product(shape)) {
    check.fail("size", "{} has shape {}; it must have fewer than 2^63 elements", member_name(input, index),
               shape);
  }
}

void check_shared_rules(const Checker& check, const Call& call) {
  const Signature& signature = call.signature();
  for (std::size_t position = 0; position < signature.inputs.size(); ++position) {
    const InputSpec& input = signature.inputs[position];
    const std::vector<Tensor>& given = call.list(position);
    check(!given.empty() || input.arity == Arity::Optional || input.cpu_only, "required",
          "input {} is missing", input.name);
    const std::size_t most = input.arity == Arity::List ? kMaxListLength : 1;
    if (given.size() > most) {
      throw Error(fmt::format("{}: {} has {} tensors; the limit is {}", signature.name, input.name,
                              given.size(), most));
    }
    for (std::size_t index = 0; index < given.size(); ++index)
      check_tensor(check, input, index, given[index]);
  }
  for (std::size_t position = 0; position < signature.attributes.size(); ++position) {
    const AttributeSpec& spec = signature.attributes[position];
    check(!spec.required || call.attribute(position).index() != 0, "required", "attribute {} is missing",
          spec.name);
  }
}

}  // namespace

std::vector<Rule> all_rules(const OperatorRules& op) {
  std::vector<Rule> rules = {
      {"required", "every required input and attribute is given"},
      {"dtype", "each input has one of its listed dtypes"},
      {"dims", "no dim is below -1; the shape [-2] alone means unknown rank"},
      {"size", "no size overflows 64 bits"},
  };
  rules.insert(rules.end(), op.rules.begin(), op.rules.end());
  return rules;
}

OutputTypes infer_outputs(const OperatorRules& op, const Call& call) {
  const Checker check(op.signature.name);
  check_shared_rules(check, call);
  return op.infer(call, check);
}

OutputTypes validate_for_run(const OperatorRules& op, const Call& call) {
  OutputTypes outputs = infer_outputs(op, call);
  const Checker check(op.signature.name);
  for (std::size_t position = 0; position < op.signature.inputs.size(); ++position) {
    const InputSpec& input = op.signature.inputs[position];
    const std::vector<Tensor>& given = call.list(position);
    check(!given.empty() || input.arity == Arity::Optional, "required", "input {} is missing", input.name);
    for (std::size_t index = 0; index < given.size(); ++index) {
      if (given[index].has_data()) continue;
      check.fail("required", "{} is only a type, {}; running needs its values", member_name(input, index),
                 type_string(given[index]));
    }
  }
  if (op.check_at_run_time != nullptr) op.check_at_run_time(call, check);
  return outputs;
}

std::vector<std::string> device_limits(const OperatorRules& op, const Call& call, Soc soc) {
  const std::vector<Soc>& chips = op.signature.chips;
  if (soc == Soc::Any) {
    std::vector<std::string> all;
    for (const Soc chip : chips) {
      const std::vector<std::string> broken = device_limits(op, call, chip);
      if (broken.empty()) return {};
      all.insert(all.end(), broken.begin(), broken.end());
    }
    return all;
  }
  LimitList limits(soc);
  if (std::find(chips.begin(), chips.end(), soc) == chips.end()) {
    limits.add(fmt::format("{} has no kernel for this chip", op.signature.name));
  } else {
    op.device_limits(call, soc, limits);
  }
  return limits.broken();
}

}  // namespace npuref
