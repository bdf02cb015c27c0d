#include "npuref/properties/shapes/general_judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "npuref/properties/shapes/calling.h"
#include "npuref/properties/shapes/plausible.h"

namespace npuref::shape_check {
namespace {

// The dtypes that the definition allows an output beside the case's inputs; none if it does not say.
std::set<std::int32_t> declared_dtypes(const Interface& op, const Case& c, std::size_t declaration) {
  const std::optional<std::size_t> followed = op.followed_input(op.outputs[declaration]);
  if (followed && !c.inputs[*followed].empty()) return {c.inputs[*followed][0].dtype};
  std::set<std::int32_t> dtypes;
  for (const Combination* combination : matching_combinations(op, c)) {
    const std::vector<std::int32_t>& allowed = combination->outputs[declaration].dtypes;
    if (allowed.empty()) return {};
    dtypes.insert(allowed.begin(), allowed.end());
  }
  return dtypes;
}

// An attribute that chooses an output's dtype may have to agree with the inputs, and nothing declares how.
bool some_attribute_gives(Subject& subject, const Case& c, const Answer& answer, std::size_t output,
                          const std::set<std::int32_t>& dtypes) {
  for (std::size_t i = 0; i < std::min<std::size_t>(c.attrs.size(), 64); ++i) {
    if ((answer.trace.attrs_read >> i & 1) == 0) continue;
    if (c.attrs[i].ints.size() != 1) return true;
    std::set<std::int64_t> values = {-1, 0, 1, 2, 3, 4};
    values.insert(dtypes.begin(), dtypes.end());
    if (c.attrs[i].kind == AttrKind::kBool) values = {0, 1};
    for (const std::int64_t value : values) {
      Case other = c;
      other.attrs[i].ints = {value};
      const Answer changed = subject.dtypes(other);
      if (changed.ending == Ending::kAccepted && dtypes.contains(changed.outputs[output].dtype)) return true;
    }
  }
  return false;
}

std::optional<Finding> check_declared_dtypes(Subject& subject, const Case& c, const Answer& answer) {
  const Interface& op = subject.op();
  for (std::size_t i = 0; i < answer.outputs.size(); ++i) {
    const cann::OutputResult& output = answer.outputs[i];
    const std::size_t declaration = Subject::output_declaration(c, i);
    const std::set<std::int32_t> declared = declared_dtypes(op, c, declaration);
    if (declared.empty() || !output.written || declared.contains(output.dtype)) continue;
    if (some_attribute_gives(subject, c, answer, i, declared)) continue;
    std::vector<std::string> names(declared.size());
    std::ranges::transform(declared, names.begin(), dtype_name);
    const std::string expected = fmt::format("{}", fmt::join(names, " or "));
    return Finding{.property = "declared_dtypes",
                   .message = fmt::format("{} is {}, but with these inputs the definition declares {}",
                                          subject.output_name(c, i), dtype_name(output.dtype), expected),
                   .details = {"expected: " + expected, "actual:   " + dtype_name(output.dtype)},
                   .location = subject.locate({output.rank_writer}),
                   .key = "undeclared dtype"};
  }
  return std::nullopt;
}

std::optional<Finding> check_dtypes(Subject& subject, const Case& c, bool valid) {
  if (!subject.op().registration.has_dtype_function) return std::nullopt;
  const Answer answer = subject.dtypes(c);
  std::optional<Finding> fault = check_ending(subject, c, answer);
  // A definition's columns give every optional input a dtype, so they say nothing of a node without one.
  const bool complete = std::ranges::none_of(c.inputs, &std::vector<Operand>::empty);
  if (fault && !c.vouched && !(valid && complete)) doubt(*fault, c);
  if (fault || !valid || !complete || answer.ending != Ending::kAccepted) return fault;
  if (auto logged = check_logging(subject, c, cann::Function::kDtype)) return logged;
  if (auto undeclared = check_declared_dtypes(subject, c, answer)) return undeclared;
  for (std::size_t i = 0; i < answer.outputs.size(); ++i) {
    const bool required =
        subject.op().outputs[Subject::output_declaration(c, i)].presence == Presence::kRequired;
    if (required && !answer.outputs[i].written) return unset_output(subject, c, i, "dtype");
  }
  return std::nullopt;
}

// The output with every dim filled in that stays the same, whatever size the hidden dims are given.
Shape knowable_shape(Subject& subject, const Case& c, std::size_t output, Shape shape) {
  for (const std::int64_t factor : {2, 0, 63, 4096}) {
    Case other = c;
    for (Operand* operand : other.operands()) {
      for (std::size_t i = 0; i < operand->dims.size(); ++i) {
        if (operand->hidden.hides_dim(i))
          operand->dims[i] = std::max<std::int64_t>(operand->dims[i] * factor, 1);
      }
    }
    const Answer answer = subject.shapes(other.whole());
    if (answer.ending != Ending::kAccepted || answer.outputs[output].dims.size() != shape.size())
      return unknown_rank();
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (answer.outputs[output].dims[i] != shape[i]) shape[i] = kUnknownDim;
    }
  }
  return shape;
}

std::optional<Finding> check_precision(Subject& subject, const Case& c, const Answer& whole,
                                       const Answer& hidden) {
  const auto unknowns = [](const Shape& shape) {
    return is_unknown_rank(shape) ? std::int64_t{kMaxRank} + 1 : std::ranges::count(shape, kUnknownDim);
  };
  std::int64_t hidden_dims = 0;
  for (const Operand* operand : c.operands()) hidden_dims += unknowns(operand->seen_dims());
  for (std::size_t i = 0; i < hidden.outputs.size() && c.hiding() == Hiding::Dims && hidden_dims == 1; ++i) {
    // One unknown in for one unknown out is the rule, and not worth four more calls.
    if (unknowns(hidden.outputs[i].dims) <= unknowns(whole.outputs[i].dims) + 1) continue;
    const Shape knowable = knowable_shape(subject, c, i, whole.outputs[i].dims);
    if (unknowns(knowable) < unknowns(hidden.outputs[i].dims))
      return imprecision(subject, c, hidden, i, knowable);
  }
  return std::nullopt;
}

std::optional<Finding> check_hidden(Subject& subject, const Case& c, const Answer& whole) {
  const Answer hidden = subject.shapes(c);
  if (auto fault = check_shapes_sound(subject, c, hidden)) return fault;
  if (hidden.ending == Ending::kRefused) return refusal(subject, c, hidden);
  for (std::size_t i = 0; i < hidden.outputs.size(); ++i) {
    const Shape& concrete = whole.outputs[i].dims;
    if (!whole.outputs[i].written) continue;
    if (!hidden.outputs[i].written) return unset_output(subject, c, i, "shape");
    // An empty output from inputs that are not empty says that they were too small to be valid.
    if (compatible(hidden.outputs[i].dims, concrete) || (!c.vouched && std::ranges::count(concrete, 0) > 0))
      continue;
    if (!c.vouched && rests_on_assumption(subject, c, hidden)) return std::nullopt;
    return contradiction(subject, c, hidden, i, concrete);
  }
  if (auto fault = check_logging(subject, c, cann::Function::kShape)) return fault;
  if (auto fault = check_ranges(subject, c)) return fault;
  return check_precision(subject, c, whole, hidden);
}

// A required output that is left as it was, or as unknown although nothing is hidden.
std::optional<Finding> check_outputs(Subject& subject, const Case& c, const Answer& answer) {
  const Interface& op = subject.op();
  const bool idle = std::ranges::none_of(answer.outputs, &cann::OutputResult::written);
  for (std::size_t i = 0; i < answer.outputs.size(); ++i) {
    const ParamDecl& declared = op.outputs[Subject::output_declaration(c, i)];
    const cann::OutputResult& output = answer.outputs[i];
    if (!output.written && (idle || declared.presence == Presence::kRequired))
      return unset_output(subject, c, i, "shape");
    if (is_concrete(output.dims) || declared.sized_by_kernel || op.registration.has_range_function) continue;
    return Finding{
        .property = "dynamic_precise",
        .severity = Severity::Warning,
        .message = fmt::format("{} is {}, although all of the input is known", subject.output_name(c, i),
                               to_string(output.dims)),
        .details = {"expected: known dims, or OutputShapeDependOnCompute if only the kernel knows them",
                    "actual:   " + to_string(output.dims)},
        .location = subject.locate({output.rank_writer}),
        .key = "imprecise with nothing hidden"};
  }
  return std::nullopt;
}

// No graph leaves out the data of an input that must be constant.
bool is_reachable(const Interface& op, const Case& c) {
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    const bool needs_data = op.inputs[i].always_constant && op.inputs[i].value_dependent;
    if (needs_data && !std::ranges::all_of(c.inputs[i], &Operand::constant)) return false;
  }
  return true;
}

std::optional<Finding> check_dependencies(Subject& subject, const Answer& answer) {
  const std::vector<ParamDecl>& inputs = subject.op().inputs;
  for (std::size_t i = 0; i < std::min<std::size_t>(inputs.size(), 63); ++i) {
    if ((answer.trace.data_read >> i & 1) == 0 || inputs[i].value_dependent) continue;
    return Finding{
        .property = "declared_dependency",
        .severity = Severity::Warning,
        .message =
            fmt::format("the function asks for the data of {}, which it will never be given", inputs[i].name),
        .details = {fmt::format("expected: InputsDataDependency({{{}}}), or ValueDepend in the definition",
                                i),
                    "actual:   neither"},
        .location = subject.locate({}),
        .key = "undeclared dependency"};
  }
  return std::nullopt;
}

}  // namespace

Examination judge_general(Subject& subject, const Case& c) {
  Examination result;
  const auto note = [&](std::optional<Finding> fault) {
    if (fault) result.faults.push_back(std::move(*fault));
  };
  if (!is_reachable(subject.op(), c)) return result;
  const Case whole = c.whole();
  const Answer answer = subject.shapes(whole);
  std::optional<Finding> unsound = check_shapes_sound(subject, whole, answer);
  const bool accepted = !unsound && answer.ending == Ending::kAccepted;
  const bool ordinary = c.vouched || looks_ordinary(subject.op(), whole);
  result.valid = accepted && ordinary && did_its_work(subject.op(), whole, answer);
  if (c.hiding() != Hiding::None) {
    if (result.valid) note(check_hidden(subject, c, answer));
    // A read past a rank that does no harm still hints that the rank is not one the function expects.
    for (Finding& fault : result.faults) {
      if (fault.severity == Severity::Error && !c.vouched && answer.trace.past_rank != 0) doubt(fault, c);
    }
    return result;
  }
  if (unsound && !c.vouched) {
    // Dtypes are inferred first, and a refusal there keeps the input from the shape function.
    if (subject.op().registration.has_dtype_function && subject.dtypes(whole).ending == Ending::kRefused)
      unsound->severity = Severity::Warning;
    doubt(*unsound, c);
  }
  note(unsound);
  note(check_dependencies(subject, answer));
  note(check_dtypes(subject, whole, result.valid));
  if (accepted && ordinary) note(check_outputs(subject, whole, answer));
  if (accepted) note(check_expected(subject, whole));
  if (result.valid) {
    note(check_logging(subject, whole, cann::Function::kShape));
    note(check_at_run_time(subject, whole));
  }
  if (c.vouched && answer.ending == Ending::kRefused) note(refusal(subject, whole, answer));
  return result;
}

}  // namespace npuref::shape_check
