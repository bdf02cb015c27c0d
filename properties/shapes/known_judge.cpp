#include "npuref/properties/shapes/known_judge.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/cases/recipe.h"
#include "npuref/core/error.h"
#include "npuref/properties/shapes/calling.h"

namespace npuref::shape_check {
namespace {

// Case files may hold E8M0 as plain bytes; a graph does not.
DType graph_dtype(const InputSpec& spec, DType dtype) {
  const bool stands_in = dtype == DType::UInt8 && std::ranges::count(spec.dtypes, DType::Float8E8M0) > 0;
  return stands_in ? DType::Float8E8M0 : dtype;
}

Operand to_operand(const InputSpec& spec, const Tensor& tensor) {
  Operand operand{.dtype = static_cast<std::int32_t>(graph_dtype(spec, tensor.dtype())),
                  .dims = tensor.shape()};
  if (spec.shapes_outputs && tensor.dtype() == DType::Int64) {
    operand.values.assign(tensor.as<std::int64_t>().begin(), tensor.as<std::int64_t>().end());
  }
  return operand;
}

Tensor to_tensor(const Operand& operand) {
  const std::optional<DType> dtype = find_dtype(std::int64_t{operand.dtype});
  if (!dtype) throw Error(fmt::format("npuref's operators take no {}", dtype_name(operand.dtype)));
  if (!operand.seen_constant() || dtype != DType::Int64)
    return Tensor::placeholder(*dtype, operand.seen_dims());
  return Tensor::of(*dtype, operand.values).reinterpreted(*dtype, operand.dims);
}

void append(std::vector<Finding>& faults, std::optional<Finding> fault) {
  if (fault) faults.push_back(std::move(*fault));
}

bool has_every_output(const Case& c) { return std::ranges::count(c.output_counts, 0) == 0; }

}  // namespace

Case KnownJudge::to_case(const Call& call) const {
  Case c = plain_case(subject_.op(), {});
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    c.inputs[i].clear();
    for (const Tensor& tensor : call.list(i))
      c.inputs[i].push_back(to_operand(op_.signature.inputs[i], tensor));
  }
  for (std::size_t i = 0; i < op_.signature.attributes.size(); ++i) {
    const Attribute& value = call.attribute(i);
    assign(c.attrs[i], value);
    // A node gives every attribute. The one that we let callers leave unset is the length of the lists.
    if (value.index() == 0 && !op_.signature.attributes[i].required)
      c.attrs[i].ints = {std::ssize(c.inputs[0])};
  }
  normalize(subject_.op(), c);
  return c;
}

Call KnownJudge::to_call(const Case& c) const {
  Call call(op_);
  for (std::size_t i = 0; i < c.inputs.size(); ++i)
    std::ranges::transform(c.inputs[i], std::back_inserter(call.list(i)), to_tensor);
  for (std::size_t i = 0; i < op_.signature.attributes.size(); ++i) {
    const AttrValue& value = c.attrs[i];
    if (value.kind == AttrKind::kInt) call.set_attribute(i, value.ints[0]);
    if (value.kind == AttrKind::kBool) call.set_attribute(i, value.ints[0] != 0);
    if (value.kind == AttrKind::kListInt) call.set_attribute(i, value.ints);
    if (value.kind == AttrKind::kListFloat)
      call.set_attribute(i, std::vector<double>(value.floats.begin(), value.floats.end()));
    if (value.kind == AttrKind::kFloat) call.set_attribute(i, value.floats[0]);
    if (value.kind == AttrKind::kString) call.set_attribute(i, value.strings[0]);
  }
  return call;
}

// As in a graph, dtypes are inferred first, and a refusal there is the end of it.
std::vector<Finding> KnownJudge::judge_invalid(const Case& c, const std::string& rule,
                                               const std::string& complaint) const {
  std::vector<Finding> faults;
  Answer answer;
  if (subject_.op().registration.has_dtype_function) {
    answer = subject_.dtypes(c);
    append(faults, check_ending(subject_, c, answer));
  }
  if (answer.ending == Ending::kAccepted) {
    answer = subject_.shapes(c);
    append(faults, check_shapes_sound(subject_, c, answer));
  }
  if (answer.ending == Ending::kAccepted && !rule.empty()) {
    faults.push_back(
        {.property = "refuses_invalid",
         .message = "meaningless input is accepted: " + complaint.substr(op_.name().size() + 2),
         .details = {"expected: a failure",
                     "actual:   GRAPH_SUCCESS" +
                         (answer.outputs.empty() ? ""
                                                 : fmt::format(", and {} is {}", subject_.output_name(c, 0),
                                                               to_string(answer.outputs[0].dims)))},
         .location = subject_.locate({}),
         .key = "accepts " + rule});
  }
  for (Finding& fault : faults) doubt(fault, c);
  return faults;
}

std::vector<Finding> KnownJudge::judge_whole(const Case& c, const OutputTypes& expected) const {
  std::vector<Finding> faults;
  const bool has_dtypes = subject_.op().registration.has_dtype_function;
  const Answer dtypes = has_dtypes ? subject_.dtypes(c) : Answer();
  append(faults, check_ending(subject_, c, dtypes));
  if (dtypes.ending == Ending::kRefused) faults.push_back(refusal(subject_, c, dtypes));
  if (!faults.empty()) return faults;
  const Answer shapes = subject_.shapes(c);
  append(faults, check_shapes_sound(subject_, c, shapes));
  if (shapes.ending == Ending::kRefused) faults.push_back(refusal(subject_, c, shapes));
  if (!faults.empty()) return faults;

  for (std::size_t i = 0; i < shapes.outputs.size(); ++i) {
    if (!expected[i].produced) continue;
    const cann::OutputResult& shape = shapes.outputs[i];
    const std::string name = subject_.output_name(c, i);
    if (shape.dims != expected[i].shape) {
      faults.push_back(mismatch("shape", name, to_string(expected[i].shape),
                                to_string(shape.dims) + (shape.written ? "" : " (never set)")));
      faults.back().location = locate_difference(subject_, shape, expected[i].shape);
    }
    const auto dtype = static_cast<std::int32_t>(expected[i].dtype);
    if (!has_dtypes) continue;
    if (dtypes.outputs[i].dtype != dtype) {
      faults.push_back(
          mismatch("dtype", name, dtype_name(dtype),
                   dtypes.outputs[i].written ? dtype_name(dtypes.outputs[i].dtype) : "never set"));
      faults.back().location = subject_.locate({dtypes.outputs[i].rank_writer});
    } else if (!dtypes.outputs[i].written) {
      faults.push_back(unset_output(subject_, c, i, "dtype"));
    }
  }
  append(faults, check_logging(subject_, c, cann::Function::kShape));
  if (has_dtypes) append(faults, check_logging(subject_, c, cann::Function::kDtype));
  if (faults.empty()) append(faults, check_expected(subject_, c));
  if (faults.empty()) append(faults, check_at_run_time(subject_, c));
  return faults;
}

std::vector<Finding> KnownJudge::judge_hidden(const Case& c, const OutputTypes& expected) const {
  // What is wrong with the whole case would only show here again.
  const Case whole = c.whole();
  const Answer concrete = subject_.shapes(whole);
  if (concrete.ending != Ending::kAccepted || check_shapes_sound(subject_, whole, concrete)) return {};
  const Answer answer = subject_.shapes(c);
  if (auto fault = check_shapes_sound(subject_, c, answer)) return {*fault};
  if (answer.ending == Ending::kRefused) return {refusal(subject_, c, answer)};

  const OutputTypes knowable = npuref::infer(to_call(c));
  std::vector<Finding> faults;
  for (std::size_t i = 0; i < answer.outputs.size(); ++i) {
    const Shape& actual = answer.outputs[i].dims;
    if (!expected[i].produced || concrete.outputs[i].dims != expected[i].shape) continue;
    if (!answer.outputs[i].written) return {unset_output(subject_, c, i, "shape")};
    if (!compatible(actual, expected[i].shape))
      return {contradiction(subject_, c, answer, i, expected[i].shape)};
    const Shape& best = knowable[i].shape;
    const auto vaguer = [](std::int64_t dim, std::int64_t best_dim) {
      return !is_known(dim) && is_known(best_dim);
    };
    const bool vague = is_unknown_rank(actual) || !std::ranges::equal(actual, best, std::not_fn(vaguer));
    if (vague && !is_unknown_rank(best) && faults.empty())
      faults.push_back(imprecision(subject_, c, answer, i, best));
  }
  append(faults, check_logging(subject_, c, cann::Function::kShape));
  append(faults, check_ranges(subject_, c));
  return faults;
}

void KnownJudge::soften_beyond_limits(const Case& c, const Call& call, std::vector<Finding>& faults) const {
  const std::vector<std::string> limits = device_limits(call, Soc::Any);
  const bool huge = is_huge(c);
  if (limits.empty() && !huge) return;
  // Refusing what no chip can run is as good as inferring it.
  std::erase_if(faults, [](const Finding& fault) { return fault.property.starts_with("accepts_"); });
  for (Finding& fault : faults) {
    if (is_fatal(fault, c)) continue;
    fault.severity = Severity::Warning;
    fault.details.push_back(huge
                                ? "only a warning: a number here is past 2^31, or a tensor past 2^40 elements"
                                : "only a warning: no chip runs this case; " + limits[0]);
  }
}

Examination KnownJudge::judge(const Case& c, const NamedTensors& realized) const {
  const Call call = to_call(c.whole());
  OutputTypes expected;
  try {
    expected = npuref::infer(call);
  } catch (const InvalidInput& invalid) {
    if (c.hiding() != Hiding::None) return {};
    // No graph holds a tensor of 2^63 elements, so a function need not look out for one.
    return {judge_invalid(c, std::string(invalid.rule() == "size" ? "" : invalid.rule()), invalid.what())};
  }
  // Outside a graph, outputs that the caller does not want are left out.
  if (!has_every_output(c)) return {judge_invalid(c, "", "")};
  // Lengths too many to invent leave even the whole case without its values.
  if (!is_concrete(expected[0].shape)) return {};
  if (soc_ != Soc::Any && !device_limits(call, soc_).empty()) return {};
  for (const NamedTensor& output : realized) {
    expected[*op_.signature.find_output(output.name)] = {output.tensor.dtype(), output.tensor.shape()};
  }

  // A case is put to the function as for a chip that runs it.
  Case placed = c;
  const std::vector<Soc>& chips = op_.signature.chips;
  const auto chip = std::ranges::find_if(chips, [&](Soc soc) { return device_limits(call, soc).empty(); });
  if (soc_ == Soc::Any && chip != chips.end()) placed.soc = to_string(*chip);
  std::vector<Finding> faults =
      c.hiding() == Hiding::None ? judge_whole(placed, expected) : judge_hidden(placed, expected);
  if (!faults.empty()) soften_beyond_limits(c, call, faults);
  return {faults, true};
}

}  // namespace npuref::shape_check
