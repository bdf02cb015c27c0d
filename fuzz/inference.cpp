// Inference alone, on valid calls that have been mangled: it must refuse cleanly or answer in good form.
#include <bit>

#include "npuref/cases/drawing.h"
#include "npuref/core/error.h"
#include "npuref/fuzz/targets.h"
#include "npuref/judge/report.h"
#include "npuref/runtime/operators.h"

namespace npuref::fuzz {
namespace {

using cases::Choices;

std::int64_t wild_integer(Choices& choices) {
  const std::int64_t small = choices.between(-3, 60);
  switch (choices.below(6)) {
    case 0:
    case 1: return small;
    case 2: return (1LL << choices.below(63)) + small;
    case 3: return cases::kInt64Max - (small + 3);
    case 4: return cases::kInt64Min + (small + 3);
    default: return static_cast<std::int64_t>(std::uint64_t{choices.below(~0U)} * 0x100000001);
  }
}

void mangle_tensor(Choices& choices, Tensor& tensor) {
  Shape shape = tensor.shape();
  DType dtype = tensor.dtype();
  switch (choices.below(6)) {
    case 0: dtype = choices.pick_from(all_dtypes()); break;
    case 1: shape.resize(choices.below(kMaxRank + 1), 1); break;
    case 2: shape = unknown_rank(); break;
    case 3: {
      std::vector<std::int64_t> values(choices.below(5));
      for (std::int64_t& value : values) value = wild_integer(choices);
      tensor = Tensor::of(DType::Int64, values);
      return;
    }
    default:
      if (shape.empty()) break;
      std::int64_t& dim = shape[choices.below(shape.size())];
      dim = wild_integer(choices);
  }
  tensor = Tensor::placeholder(dtype, shape);
}

void mangle(Choices& choices, Call& call) {
  const Signature& signature = call.signature();
  if (choices.one_in(3) && !signature.attributes.empty()) {
    const std::size_t position = choices.below(signature.attributes.size());
    const AttributeType type = signature.attributes[position].type;
    call.set_attribute(position,
                       type == AttributeType::Float    ? Attribute(std::bit_cast<float>(choices.below(~0U)))
                       : type == AttributeType::String ? Attribute(std::string(choices.below(3), '{'))
                       : type == AttributeType::Bool   ? Attribute(choices.one_in(2))
                                                       : Attribute(wild_integer(choices)));
    return;
  }
  std::vector<Tensor>& list = call.list(choices.below(signature.inputs.size()));
  if (list.empty() || choices.one_in(16)) {
    list.resize(choices.below(3));
  } else {
    mangle_tensor(choices, list[choices.below(list.size())]);
  }
}

Call wild_call(Input input) {
  Choices choices(input);
  const Operator& op = choices.pick_from(operators());
  const std::int64_t changes = choices.between(0, 6);
  const cases::Size size = choices.pick({cases::Size::Tiny, cases::Size::Unrealizable});
  Call call = cases::draw_recipe(op, choices, {Soc::Any, size}).call;
  for (std::int64_t i = 0; i < changes; ++i) mangle(choices, call);
  return call;
}

void run_inference(Input input) {
  const Call call = wild_call(input);
  OutputTypes outputs;
  try {
    outputs = infer(call);
  } catch (const Error&) {
    return;
  }
  if (outputs.size() != call.signature().outputs.size()) throw std::logic_error("an output has no type");
  for (const OutputType& output : outputs) {
    if (!is_well_formed(output.shape)) throw std::logic_error("malformed shape " + to_string(output.shape));
  }
  for (const Soc soc : call.signature().chips) device_limits(call, soc);
}

std::string describe_inference(Input input) {
  const Call call = wild_call(input);
  return "npuref infer " + std::string(call.signature().name) + " " +
         verify::shell_command(to_arguments(call));
}

}  // namespace

Target inference_target() {
  return {"inference", run_inference, describe_inference, [] { return random_seeds("inference", 10); }};
}

}  // namespace npuref::fuzz
