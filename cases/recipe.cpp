#include "npuref/cases/recipe.h"

#include <algorithm>
#include <stdexcept>

#include "npuref/cases/drawing.h"

namespace npuref::verify {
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
  const std::size_t axis = choices.below(shape.size());
  shape[axis] = choices.pick<std::int64_t>({shape.size() > 1 ? kUnknownRankDim : -3, -5, kInt64Min});
  tensor = Tensor::placeholder(tensor.dtype(), shape);
}

void give_overflowing_size(Choices& choices, Call& call) {
  Tensor& tensor = *pick_operand(choices, call).tensor;
  const std::size_t rank = std::max<std::size_t>(tensor.shape().size(), 2);
  tensor = Tensor::placeholder(tensor.dtype(), Shape(rank, choices.pick({kWrap32, kInt64Max})));
}

constexpr std::array kSharedBreakers = {
    Breaker{"required", drop_required}, Breaker{"dtype", give_unlisted_dtype},
    Breaker{"dims", give_negative_dim}, Breaker{"size", give_overflowing_size}};

Tensor hide_tensor(Choices& choices, const Tensor& tensor) {
  enum Hidden { kNothing, kSomeDims, kValues, kRank, kAllDims };
  const Hidden hidden = choices.pick({kNothing, kSomeDims, kSomeDims, kValues, kRank, kAllDims});
  if (hidden == kNothing) return tensor;
  Shape shape = hidden == kRank ? unknown_rank() : tensor.shape();
  for (std::int64_t& dim : shape) {
    if (hidden == kAllDims || (hidden == kSomeDims && choices.one_in(2))) dim = kUnknownDim;
  }
  return Tensor::placeholder(tensor.dtype(), shape);
}

}  // namespace

const Recipes& recipes_of(const Operator& op) {
  static const std::pair<std::string_view, const Recipes&> kTable[] = {
      {"NsaCompress", recipes::nsa_compress()},
      {"AttentionWorkerCombine", recipes::attention_worker_combine()},
      {"DynamicMxQuant", recipes::dynamic_mx_quant()},
      {"AttentionUpdate", recipes::attention_update()},
      {"MhcPre", recipes::mhc_pre()},
  };
  for (const auto& [name, recipes] : kTable) {
    if (name == op.name()) return recipes;
  }
  throw std::logic_error(std::string(op.name()) + " has no recipes");
}

Recipe draw_recipe(const Operator& op, Choices& choices, const Envelope& envelope) {
  Recipe recipe{Call(op.signature())};
  recipe.call.set_soc(envelope.soc);
  // Data first: its choices then keep their place on the tape while the shapes shrink.
  recipe.pattern = static_cast<Pattern>(choices.below(kPatternNames.size()));
  recipe.data_seed = choices.below(1 << 24);
  recipes_of(op).draw(choices, envelope, recipe.call);
  return recipe;
}

Call expand(const Recipe& recipe) {
  Call call = recipe.call;
  Random random(recipe.data_seed);
  recipes_of(operator_of(call)).fill(recipe.pattern, random, call);
  return call;
}

Call hide(Choices& choices, const Call& call) {
  Call hidden = call;
  for (std::size_t position = 0; position < call.signature().inputs.size(); ++position) {
    for (Tensor& tensor : hidden.list(position)) tensor = hide_tensor(choices, tensor);
  }
  return hidden;
}

Call break_rule(Choices& choices, const Call& call, std::string_view rule) {
  for (const std::span<const Breaker> breakers :
       {std::span<const Breaker>(kSharedBreakers), std::span(recipes_of(operator_of(call)).breakers)}) {
    for (const Breaker& breaker : breakers) {
      if (breaker.rule != rule) continue;
      Call broken = call;
      breaker.apply(choices, broken);
      return broken;
    }
  }
  throw std::logic_error(std::string(call.signature().name) + " has no breaker for the rule " +
                         std::string(rule));
}

std::vector<std::string_view> edges_of(const Recipe& recipe) {
  std::vector<std::string_view> names;
  for (const EdgeClass& edge : recipes_of(operator_of(recipe.call)).edges) {
    if (edge.contains(recipe)) names.push_back(edge.name);
  }
  names.push_back(kPatternNames[static_cast<std::size_t>(recipe.pattern)]);
  return names;
}

std::vector<std::string_view> all_edges(const Operator& op) {
  std::vector<std::string_view> names;
  for (const EdgeClass& edge : recipes_of(op).edges) names.push_back(edge.name);
  names.insert(names.end(), kPatternNames.begin(), kPatternNames.end());
  return names;
}

}  // namespace npuref::verify
