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

void check_interval(const Checker& check, const Call& call, const Rule& rule) {
  const auto& [of, operand, low, high] = *rule.interval;
  if (of == Interval::kAttribute) {
    if (call.has_attribute(operand)) check.in_range(rule.label, operand, call.integer(operand), low, high);
    return;
  }
  const std::size_t position = *call.signature().find_input(operand);
  const InputSpec& input = call.signature().inputs[position];
  for (std::size_t index = 0; index < call.list(position).size(); ++index) {
    const Shape& shape = call.list(position)[index].shape();
    if (is_unknown_rank(shape) || (std::ssize(shape) >= low && std::ssize(shape) <= high)) continue;
    check.fail(rule.label, "{} has shape {}; its rank must be {}{}", member_name(input, index), shape,
               describe_range(low, high), input.shape.starts_with('[') ? ", as in " + input.shape : "");
  }
}

void check_intervals(const Checker& check, const Call& call, bool at_run_time) {
  for (const Rule& rule : call.op().rules->rules) {
    if (rule.interval && rule.at_run_time == at_run_time) check_interval(check, call, rule);
  }
}

void check_data_is_given(const Checker& check, const Call& call) {
  for (std::size_t position = 0; const InputSpec& input : call.signature().inputs) {
    const std::vector<Tensor>& given = call.list(position++);
    check(!given.empty() || input.arity == Arity::Optional, "required", "input {} is missing", input.name);
    for (std::size_t index = 0; index < given.size(); ++index) {
      if (given[index].has_data()) continue;
      check.fail("required", "{} is only a type, {}; running needs its values", member_name(input, index),
                 type_string(given[index]));
    }
  }
}

}  // namespace

Rule range_rule(std::string label, std::string attribute, std::int64_t low, std::int64_t high) {
  return {std::move(label), fmt::format("{} is {}", attribute, describe_range(low, high)), false,
          Interval{Interval::kAttribute, std::move(attribute), low, high}};
}

Rule rank_rule(std::string label, std::string input, std::int64_t low, std::int64_t high) {
  return {std::move(label), fmt::format("the rank of {} is {}", input, describe_range(low, high)), false,
          Interval{Interval::kRank, std::move(input), low, high}};
}

Rule at_run_time(Rule rule) {
  rule.at_run_time = true;
  return rule;
}

std::vector<Rule> all_rules(const Operator& op) {
  std::vector<Rule> rules = {
      {"required", "every required input and attribute is given"},
      {"dtype", "each input has one of its listed dtypes"},
      {"dims", "no dim is below -1; the shape [-2] alone means unknown rank"},
      {"size", "no size overflows 64 bits"},
  };
  if (op.rules) rules.insert(rules.end(), op.rules->rules.begin(), op.rules->rules.end());
  return rules;
}

OutputTypes infer(const Call& call) {
  const Operator& op = call.op();
  if (!op.rules) throw Error(op.name() + " has no shape rules; only running it tells its outputs' types");
  const Checker check(op.name());
  check_shared_rules(check, call);
  check_intervals(check, call, false);
  return op.rules->infer(call, check);
}

void validate_data(const Call& call) {
  const Operator& op = call.op();
  const Checker check(op.name());
  check_data_is_given(check, call);
  if (!op.rules) return;
  check_intervals(check, call, true);
  if (op.rules->check_at_run_time) op.rules->check_at_run_time(call, check);
}

OutputTypes validate_for_run(const Call& call) {
  if (!call.op().rules) check_shared_rules(Checker(call.op().name()), call);
  OutputTypes outputs = call.op().rules ? infer(call) : OutputTypes();
  validate_data(call);
  return outputs;
}

std::vector<std::string> device_limits(const Call& call, Soc soc) {
  const Operator& op = call.op();
  if (soc == Soc::Any) {
    std::vector<std::string> all;
    for (const Soc chip : op.signature.chips) {
      const std::vector<std::string> broken = device_limits(call, chip);
      if (broken.empty()) return {};
      all.insert(all.end(), broken.begin(), broken.end());
    }
    return all;
  }
  LimitList limits(soc);
  if (!op.signature.runs_on(soc)) {
    limits.add(fmt::format("{} has no kernel for this chip", op.name()));
  } else if (op.rules && op.rules->device_limits) {
    op.rules->device_limits(call, soc, limits);
  }
  return limits.broken();
}

}  // namespace npuref
