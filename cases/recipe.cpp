#include "npuref/cases/recipe.h"

#include <algorithm>
#include <stdexcept>

#include "npuref/cases/drawing.h"
#include "npuref/cases/steering.h"
#include "npuref/core/error.h"

namespace npuref::cases {
namespace {

struct Operand {
  const InputSpec* spec;
  Tensor* tensor;
};

// One of the tensors that a graph node has.
Operand pick_operand(Choices& choices, Call& call) {
  std::vector<Operand> operands;
  for (std::size_t position = 0; const InputSpec& spec : call.signature().inputs) {
    for (Tensor& tensor : call.list(position++)) {
      if (!spec.cpu_only) operands.push_back({&spec, &tensor});
    }
  }
  return choices.pick_from(operands);
}

void drop_required(Choices& choices, Call& call) {
  std::vector<std::string_view> names;
  for (const InputSpec& input : call.signature().inputs) {
    if (input.arity != Arity::Optional && !input.cpu_only) names.push_back(input.name);
  }
  for (const AttributeSpec& attribute : call.signature().attributes) {
    if (attribute.required) names.push_back(attribute.name);
  }
  const std::string_view name = choices.pick_from(names);
  if (call.signature().find_input(name)) {
    call.list(name).clear();
  } else {
    call.set_attribute(name, {});
  }
}

void give_unlisted_dtype(Choices& choices, Call& call) {
  const auto [spec, tensor] = pick_operand(choices, call);
  std::vector<DType> others(all_dtypes().begin(), all_dtypes().end());
  for (const DType listed : spec->dtypes) std::erase(others, listed);
  *tensor = Tensor::placeholder(choices.pick_from(others), tensor->shape());
}

void give_negative_dim(Choices& choices, Call& call) {
  Tensor& tensor = *pick_operand(choices, call).tensor;
  Shape shape = tensor.shape();
  if (shape.empty()) shape = {1};
  const std::size_t axis = choices.below(shape.size());
  shape[axis] = choices.pick<std::int64_t>({shape.size() > 1 ? kUnknownRankDim : -3, -5, kInt64Min});
  tensor = Tensor::placeholder(tensor.dtype(), shape);
}

void give_overflowing_size(Choices& choices, Call& call) {
  Tensor& tensor = *pick_operand(choices, call).tensor;
  const std::size_t rank = std::max<std::size_t>(tensor.shape().size(), 2);
  tensor = Tensor::placeholder(tensor.dtype(), Shape(rank, choices.pick({kWrap32, kInt64Max})));
}

void leave_interval(Choices& choices, Call& call, const Interval& interval) {
  const auto& [of, operand, low, high] = interval;
  if (of == Interval::kAttribute) {
    call.set_attribute(operand, outside(choices, low, high));
    return;
  }
  std::vector<Tensor>& given = call.list(operand);
  if (given.empty())
    given.push_back(Tensor::placeholder(
        call.signature().inputs[*call.signature().find_input(operand)].dtypes.front(), {}));
  Tensor& tensor = given[choices.below(given.size())];
  const Shape shape = with_other_rank(choices, tensor.shape(), low, high);
  const bool keeps_values = tensor.has_data() && element_count(shape) == tensor.size();
  tensor =
      keeps_values ? tensor.reinterpreted(tensor.dtype(), shape) : Tensor::placeholder(tensor.dtype(), shape);
}

const Breaker* find_breaker(const Operator& op, std::string_view rule) {
  static const std::vector<Breaker> kShared = {{"required", drop_required},
                                               {"dtype", give_unlisted_dtype},
                                               {"dims", give_negative_dim},
                                               {"size", give_overflowing_size}};
  for (const std::vector<Breaker>* breakers : {&kShared, &op.cases->breakers}) {
    const auto found = std::ranges::find(*breakers, rule, &Breaker::rule);
    if (found != breakers->end()) return &*found;
  }
  return nullptr;
}

}  // namespace

Recipe draw_recipe(const Operator& op, Choices& choices, const Envelope& envelope) {
  Drawn drawn = draw_freely(op, choices, envelope);
  if (envelope.domain.contains(drawn.recipe)) return std::move(drawn.recipe);
  Random random(0, to_string(drawn.tape), 0);
  return Steering(op, envelope, random).into_domain(std::move(drawn)).recipe;
}

void fill_placeholders(Pattern pattern, Random& random, Call& call) {
  for (std::size_t position = 0; position < call.signature().inputs.size(); ++position) {
    for (Tensor& tensor : call.list(position)) {
      if (tensor.has_data()) continue;
      if (!is_floating(tensor.dtype())) {
        throw Error(call.op().name() + ": " + call.signature().inputs[position].name + " is " +
                    type_string(tensor) +
                    "; only the operator's own draw or fill can know which integers are valid");
      }
      const ExponentRange range = full_range(tensor.dtype());
      tensor = generate(tensor, pattern, random, {std::max(range.low, -40), std::min(range.high, 40)});
    }
  }
}

Call expand(const Recipe& recipe) {
  Call call = recipe.call;
  Random random(recipe.data_seed);
  const auto& fill = call.op().cases->fill;
  fill ? fill(recipe.pattern, random, call) : fill_placeholders(recipe.pattern, random, call);
  return call;
}

std::vector<Rule> breakable_rules(const Operator& op) {
  std::vector<Rule> rules = all_rules(op);
  std::erase_if(rules,
                [&](const Rule& rule) { return !rule.interval && find_breaker(op, rule.label) == nullptr; });
  return rules;
}

Call break_rule(Choices& choices, const Call& call, std::string_view rule) {
  Call broken = call;
  if (const Breaker* breaker = find_breaker(call.op(), rule)) {
    breaker->apply(choices, broken);
    return broken;
  }
  for (const Rule& declared : all_rules(call.op())) {
    if (declared.label != rule || !declared.interval) continue;
    leave_interval(choices, broken, *declared.interval);
    return broken;
  }
  throw std::logic_error(call.op().name() + " has no breaker for the rule " + std::string(rule));
}

std::vector<std::string_view> edges_of(const Recipe& recipe) {
  std::vector<std::string_view> names;
  for (const EdgeClass& edge : recipe.call.op().cases->edges) {
    if (edge.contains(recipe)) names.push_back(edge.name);
  }
  names.push_back(kPatternNames[static_cast<std::size_t>(recipe.pattern)]);
  return names;
}

std::vector<std::string_view> all_edges(const Operator& op) {
  std::vector<std::string_view> names;
  for (const EdgeClass& edge : op.cases->edges) names.push_back(edge.name);
  names.insert(names.end(), kPatternNames.begin(), kPatternNames.begin() + op.cases->patterns);
  return names;
}

}  // namespace npuref::cases
