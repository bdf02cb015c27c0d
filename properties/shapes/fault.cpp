#include "npuref/properties/shapes/fault.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/properties/shapes/case_text.h"

namespace npuref::shape_check {
namespace {

constexpr std::int64_t kOtherFill = 77;

// Whatever goes wrong with one kind of unknown is one fault: the function does not allow for that kind.
std::string key_for(const Case& c, std::string_view if_concrete) {
  return std::string(c.hiding() == Hiding::None ? if_concrete : describe(c.hiding()));
}

std::optional<Finding> check_form(Subject& subject, const Case& c, const Answer& answer) {
  for (std::size_t i = 0; i < answer.outputs.size(); ++i) {
    const cann::OutputResult& output = answer.outputs[i];
    if (output.rank <= kMaxRank && is_well_formed(output.dims)) continue;
    const auto bad = std::ranges::find_if(output.dims, [](std::int64_t dim) { return dim < kUnknownDim; });
    const bool overlong = output.rank > kMaxRank;
    const std::string actual =
        overlong ? fmt::format("of rank {}", static_cast<std::int64_t>(output.rank)) : to_string(output.dims);
    return Finding{
        .property = "well_formed",
        .message =
            fmt::format("{}{} is {}, which is not a shape", given(c), subject.output_name(c, i), actual),
        .details = {"expected: at most 25 dims, each -1 or more, or [-2] alone", "actual:   " + actual},
        .location =
            subject.locate({overlong ? output.rank_writer : output.dim_writers[bad - output.dims.begin()]}),
        .key = key_for(c, "malformed")};
  }
  return std::nullopt;
}

std::optional<Finding> check_slots(Subject& subject, const Case& c, const Answer& answer) {
  if (!answer.trace.exposed_slots) return std::nullopt;
  const Answer other = subject.shapes(c, kOtherFill);
  if (same_shapes(answer, other) || other.ending == Ending::kHung) return std::nullopt;
  const bool both = answer.ending == Ending::kAccepted && other.ending == Ending::kAccepted;
  std::size_t output = 0;
  while (both && answer.outputs[output].dims == other.outputs[output].dims) ++output;
  if (c.output_counts.empty() || (answer.outputs.empty() && other.outputs.empty())) return std::nullopt;
  const bool read = answer.trace.past_rank != 0;
  return Finding{
      .property = "unset_slots",
      .message =
          fmt::format("{}{} depends on {}", given(c), both ? subject.output_name(c, output) : "the outcome",
                      read ? "a dim past the rank of a shape" : "a dim that was never set"),
      .details = {"expected: one result, whatever a shape's unused slots hold",
                  fmt::format("actual:   {} if they hold 0, {} if {}", outcome_text(answer),
                              outcome_text(other), kOtherFill)},
      .location = subject.locate({answer.trace.past_rank, both ? answer.outputs[output].rank_writer : 0}),
      .key = key_for(c, "slots")};
}

std::string concrete_detail(const Subject& subject, const Case& c) {
  return "concrete: " + to_seen_text(subject.op(), c.whole());
}

}  // namespace

std::string_view describe(Hiding hiding) {
  constexpr std::string_view kWords[] = {"concrete input", "an unknown dim", "an unknown rank",
                                         "an input that is not constant"};
  return kWords[static_cast<int>(hiding)];
}

std::string given(const Case& c) {
  if (c.hiding() == Hiding::None) return "";
  const auto lacks_length = [](const Operand* operand) {
    return operand->constant && operand->seen_dims() != operand->dims;
  };
  if (std::ranges::any_of(c.operands(), lacks_length))
    return "given an unknown length of an input whose values are needed, ";
  return fmt::format("given {}, ", describe(c.hiding()));
}

bool is_fatal(const Finding& fault, const Case& c) {
  // Such arithmetic is undefined, but on any chip's host it only gives a wrong number.
  constexpr std::string_view kHarmless[] = {"integer overflow", "Negation of",          "Shift exponent",
                                            "Left shift",       "outside the range of", "not a valid value"};
  const auto said = [&](std::string_view words) { return fault.message.find(words) != std::string::npos; };
  return is_small(c) && (fault.property == "terminates" ||
                         (fault.property == "no_crash" && std::ranges::none_of(kHarmless, said)));
}

void doubt(Finding& fault, const Case& c) {
  fault.valid_input = false;
  if (!is_fatal(fault, c)) {
    fault.severity = Severity::Warning;
  } else {
    fault.details.emplace_back("the input may be invalid; if it is, the function must refuse it");
  }
}

std::string outcome_text(const Answer& answer) {
  if (answer.ending != Ending::kAccepted) return answer.ending == Ending::kRefused ? "a refusal" : "a crash";
  std::string text;
  for (const cann::OutputResult& output : answer.outputs)
    text += (text.empty() ? "" : " and ") + to_string(output.dims);
  return text;
}

bool same_shapes(const Answer& a, const Answer& b) {
  const auto dims = &cann::OutputResult::dims;
  return a.ending == b.ending &&
         (a.ending != Ending::kAccepted || std::ranges::equal(a.outputs, b.outputs, {}, dims, dims));
}

std::optional<Finding> check_ending(Subject& subject, const Case& c, const Answer& answer) {
  if (answer.ending == Ending::kAccepted || answer.ending == Ending::kRefused) return std::nullopt;
  Finding fault{.details = {"expected: a result or a refusal"}, .location = subject.locate(answer.stack)};
  if (answer.ending == Ending::kHung) {
    fault.property = fault.key = "terminates";
    fault.message = given(c) + "the function does not return, or takes far too long";
    fault.details.emplace_back("actual:   " + answer.message);
  } else {
    fault.property = "no_crash";
    fault.key = "crash: " + key_for(c, fault.location);
    fault.message = fmt::format("{}the function crashes: {}", given(c), answer.message);
    fault.details.push_back("actual:   " + answer.message);
  }
  return fault;
}

std::optional<Finding> check_shapes_sound(Subject& subject, const Case& c, const Answer& answer) {
  if (auto fault = check_ending(subject, c, answer)) return fault;
  // A refusal that needs the slots to be zero is still a refusal, as they are in CANN nearly always.
  if (answer.ending == Ending::kRefused) return std::nullopt;
  if (auto fault = check_form(subject, c, answer)) return fault;
  return check_slots(subject, c, answer);
}

std::optional<Finding> check_logging(Subject& subject, const Case& c, cann::Function function) {
  if (!c.logging) return std::nullopt;
  std::optional<Finding> fault = check_ending(subject, c, subject.with_logging(c, function));
  if (fault) {
    if (!is_fatal(*fault, c)) fault->severity = Severity::Warning;
    fault->key = "crash with logging: " + fault->location;
    fault->message = "with debug logging on, " + fault->message;
  }
  return fault;
}

std::optional<Finding> check_expected(Subject& subject, const Case& c) {
  const Answer shapes = c.expected.empty() ? Answer() : subject.shapes(c);
  for (std::size_t i = 0; i < std::min(c.expected.size(), shapes.outputs.size()); ++i) {
    const auto& [dims, dtype] = c.expected[i];
    const cann::OutputResult& output = shapes.outputs[i];
    const auto fits = [](std::int64_t actual, std::int64_t wanted) {
      return actual == wanted || wanted == kUnknownDim;
    };
    if (!is_unknown_rank(dims) &&
        (is_unknown_rank(output.dims) || !std::ranges::equal(output.dims, dims, fits))) {
      Finding fault = mismatch("shape", subject.output_name(c, i), to_string(dims), to_string(output.dims));
      fault.location = locate_difference(subject, output, dims);
      return fault;
    }
    if (!dtype) continue;
    const Answer dtypes = subject.op().registration.has_dtype_function ? subject.dtypes(c) : Answer();
    if (dtypes.ending == Ending::kRefused) return refusal(subject, c, dtypes);
    const cann::OutputResult typed = dtypes.outputs.empty() ? cann::OutputResult() : dtypes.outputs[i];
    if (typed.written && typed.dtype == dtype) continue;
    Finding fault = mismatch("dtype", subject.output_name(c, i), dtype_name(*dtype),
                             typed.written ? dtype_name(typed.dtype) : "never set");
    fault.location = subject.locate({typed.rank_writer});
    return fault;
  }
  return std::nullopt;
}

std::string locate_difference(Subject& subject, const cann::OutputResult& output, const Shape& expected) {
  for (std::size_t i = 0; output.dims.size() == expected.size() && i < expected.size(); ++i) {
    if (!compatible(output.dims[i], expected[i]))
      return subject.locate({output.dim_writers[i], output.rank_writer});
  }
  return subject.locate({output.rank_writer});
}

Finding contradiction(Subject& subject, const Case& c, const Answer& answer, std::size_t output,
                      const Shape& concrete) {
  const Shape& actual = answer.outputs[output].dims;
  return {
      .property = "dynamic_consistent",
      .message = fmt::format("{}{} is {}, but it turns out to be {}", given(c),
                             subject.output_name(c, output), to_string(actual), to_string(concrete)),
      .details = {fmt::format("expected: {}, with -1 or [-2] for what cannot be known", to_string(concrete)),
                  "actual:   " + to_string(actual), concrete_detail(subject, c)},
      .location = locate_difference(subject, answer.outputs[output], concrete),
      .key = key_for(c, "")};
}

Finding imprecision(Subject& subject, const Case& c, const Answer& answer, std::size_t output,
                    const Shape& knowable) {
  const Shape& actual = answer.outputs[output].dims;
  return {.property = "dynamic_precise",
          .severity = Severity::Warning,
          .message = fmt::format("{}{} is {}, where {} could be known", given(c),
                                 subject.output_name(c, output), to_string(actual), to_string(knowable)),
          .details = {"expected: " + to_string(knowable), "actual:   " + to_string(actual)},
          .location = subject.locate({answer.outputs[output].rank_writer}),
          .key = "imprecise with " + key_for(c, "nothing hidden")};
}

Finding mismatch(std::string_view what, const std::string& output, const std::string& expected,
                 const std::string& actual) {
  return {.property = fmt::format("{}_matches", what),
          .message = fmt::format("{} is {}; it should be {}", output, actual, expected),
          .details = {"expected: " + expected, "actual:   " + actual},
          .key = fmt::format("{} of {}", what, output)};
}

Finding refusal(Subject& subject, const Case& c, const Answer& answer) {
  const bool concrete = c.hiding() == Hiding::None;
  return {.property = concrete ? "accepts_valid" : "accepts_dynamic",
          .severity = concrete ? Severity::Error : Severity::Warning,
          .message =
              concrete ? "valid input is refused" : given(c) + "input that is otherwise accepted is refused",
          .details = {"expected: GRAPH_SUCCESS",
                      "actual:   a failure" + (answer.message.empty() ? "" : ": " + answer.message)},
          .location = answer.line == 0 ? subject.locate({}) : fmt::format("{}:{}", answer.file, answer.line),
          .key = "refuses " + key_for(c, "valid input")};
}

Finding unset_output(Subject& subject, const Case& c, std::size_t output, std::string_view what) {
  return {
      .property = "outputs_set",
      .severity = Severity::Warning,
      .message = fmt::format("{}the {} of {} is never set", given(c), what, subject.output_name(c, output)),
      .details = {fmt::format("expected: a {} for every output", what),
                  "actual:   success, with this one left as it was"},
      .location = subject.locate({}),
      .key = fmt::format("unset {} with {}", what, describe(c.hiding()))};
}

}  // namespace npuref::shape_check
