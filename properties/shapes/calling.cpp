#include "npuref/properties/shapes/calling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace npuref::shape_check {
namespace {

using Bounds = std::pair<std::int64_t, std::int64_t>;

Finding run_time_warning(const std::string& property, std::string message, const Answer& compiled,
                         const Answer& run, std::string location) {
  return {.property = property,
          .severity = Severity::Warning,
          .message = std::move(message),
          .details = {fmt::format("expected: {}, as when the graph is compiled", outcome_text(compiled)),
                      "actual:   " + outcome_text(run)},
          .location = std::move(location),
          .key = property};
}

// As CANN reads them: the greatest gives the rank.
std::vector<Bounds> bounds_in(const Answer& ranges, std::size_t output) {
  const Shape& least = ranges.outputs[output].dims;
  std::vector<Bounds> bounds;
  for (const std::int64_t greatest : ranges.greatest[output].dims)
    bounds.emplace_back(bounds.size() < least.size() ? least[bounds.size()] : 0, greatest);
  return bounds;
}

std::string bounds_text(const Bounds& bounds) {
  return bounds.first == bounds.second ? std::to_string(bounds.first)
                                       : fmt::format("{}..{}", bounds.first, bounds.second);
}

std::string ranges_text(const std::vector<Bounds>& ranges) {
  std::vector<std::string> dims(ranges.size());
  std::ranges::transform(ranges, dims.begin(), bounds_text);
  return fmt::format("[{}]", fmt::join(dims, ", "));
}

std::string input_ranges_text(const Case& c, Span span) {
  std::vector<std::string> inputs;
  for (const Operand* operand : c.operands()) {
    std::vector<Bounds> ranges;
    for (const std::int64_t dim : operand->dims)
      ranges.push_back(bounds_of(operand->hidden.hides_dim(ranges.size()) ? span : Span::Exact, dim));
    inputs.push_back(ranges_text(ranges));
  }
  return fmt::format("{}", fmt::join(inputs, " "));
}

// What is wrong with the range of an output that is `seen` with dims hidden and `concrete` without. Where
// only the kernel knows a size, it can reach whatever `exact`, the range for the concrete inputs, allows.
std::string complaint(const std::vector<Bounds>& ranges, const std::vector<Bounds>& exact, const Shape& seen,
                      const Shape& concrete) {
  if (ranges.size() != seen.size()) return fmt::format("but its shape is {}", to_string(seen));
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const auto [least, greatest] = ranges[i];
    if (is_known(seen[i]) || (greatest == kUnknownDim && !is_known(concrete[i]))) continue;
    if (greatest != kUnknownDim && greatest < std::max<std::int64_t>(least, 0)) return "which holds no size";
    if (is_known(concrete[i]) &&
        (concrete[i] < least || (concrete[i] > greatest && greatest != kUnknownDim))) {
      return "but it turns out to be " + to_string(concrete);
    }
    if (!is_known(concrete[i]) && exact.size() == ranges.size() && exact[i].second > greatest) {
      return "but narrower input ranges give " + ranges_text(exact);
    }
  }
  return "";
}

}  // namespace

std::optional<Finding> check_at_run_time(Subject& subject, const Case& c) {
  const Answer answer = subject.shapes(c);
  if (answer.trace.lost_operand != 0) {
    return Finding{.property = "broadcast_in_place",
                   .severity = Severity::Warning,
                   .message =
                       "BroadcastShape overwrites its result with the first operand, and so loses a later "
                       "one that is the result",
                   .details = {"expected: a result that is the first operand, or none of them",
                               "actual:   " + outcome_text(answer)},
                   .location = subject.locate({answer.trace.lost_operand}),
                   .key = "broadcast_in_place"};
  }
  if (answer.trace.past_inputs != 0) {
    const Answer stray = subject.with_stray_input(c);
    if (!same_shapes(answer, stray)) {
      return run_time_warning(
          "input_index",
          fmt::format(
              "it counts on input {} being null, which at run time it is not; use GetOptionalInputShape",
              c.operands().size()),
          answer, stray, subject.locate({answer.trace.past_inputs}));
    }
  }
  // An execution with other sizes came before.
  std::vector<Shape> earlier;
  for (const cann::OutputResult& output : answer.outputs) {
    for (std::int64_t& dim : earlier.emplace_back(output.dims)) dim = is_known(dim) ? dim / 2 + 1 : dim;
  }
  const Answer again = subject.again(c, std::move(earlier));
  if (same_shapes(answer, again)) return std::nullopt;
  return run_time_warning(
      "repeatable", "the result depends on what the outputs held before, and the runtime does not clear them",
      answer, again,
      subject.locate(again.outputs.empty() ? again.stack : std::vector{again.outputs[0].rank_writer}));
}

std::optional<Finding> check_ranges(Subject& subject, const Case& c) {
  if (!subject.op().registration.has_range_function || c.hiding() != Hiding::Dims || is_huge(c))
    return std::nullopt;
  const Answer concrete = subject.shapes(c.whole());
  const Answer seen = subject.shapes(c);
  const Answer exact = subject.ranges(c, Span::Exact);
  for (const Span span : {Span::Exact, Span::UpTo, Span::From, Span::Unbounded}) {
    const Answer answer = subject.ranges(c, span);
    const std::string inputs = "ranges:   " + input_ranges_text(c, span);
    if (auto fault = check_ending(subject, c, answer)) {
      fault->message = "in its range function, " + fault->message;
      fault->key = "range function: " + fault->key;
      fault->details.push_back(inputs);
      return fault;
    }
    // An end of a range need not be valid input, so the function may refuse it.
    for (std::size_t i = 0; i < answer.outputs.size() && answer.ending == Ending::kAccepted; ++i) {
      const Shape& shape = seen.outputs[i].dims;
      const Shape& turns_out = concrete.outputs[i].dims;
      if (is_concrete(shape) || is_unknown_rank(shape) || is_unknown_rank(turns_out) ||
          !compatible(shape, turns_out))
        continue;
      if (!c.vouched && std::ranges::count(turns_out, 0) > 0) continue;
      if (!answer.greatest[i].written) return unset_output(subject, c, i, "range");
      const std::vector<Bounds> ranges = bounds_in(answer, i);
      const std::string wrong = complaint(
          ranges, exact.ending == Ending::kAccepted ? bounds_in(exact, i) : ranges, shape, turns_out);
      if (wrong.empty()) continue;
      return Finding{
          .property = "range_contains",
          .message =
              fmt::format("the range of {} is {}, {}", subject.output_name(c, i), ranges_text(ranges), wrong),
          .details = {"expected: a range that holds every size that the inputs' ranges allow; -1 is no bound",
                      "actual:   " + ranges_text(ranges), inputs},
          .location = subject.locate({answer.greatest[i].rank_writer}),
          .key = "range"};
    }
  }
  return std::nullopt;
}

}  // namespace npuref::shape_check
