#include "npuref/properties/ports/contract.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/judge/faults.h"
#include "npuref/judge/judge.h"
#include "npuref/properties/ports/state.h"
#include "npuref/runtime/run.h"

namespace npuref::port {
namespace {

using verify::Finding;
using verify::Severity;

constexpr std::int64_t kLarge = 1 << 20;  // input elements, past which a case gets few probes
constexpr std::int64_t kThoroughCases = 2;

bool has_wrong_outputs(const Outcome& outcome) {
  return std::ranges::any_of(outcome.result.outputs,
                             [](const verify::OutputReport& output) { return !output.passed; }) &&
         outcome.failed();
}

// The port threw, or skipped the call.
bool was_refused(const Answer& answer) {
  return answer.outputs.empty() && answer.outcome.result.outputs.empty();
}

Outcome warning(Outcome outcome, std::string property, std::string message) {
  Finding finding{std::move(property), Severity::Warning, true, std::move(message)};
  if (!outcome.result.findings.empty() && !outcome.passed())
    finding.details = {outcome.result.findings.front().message};
  verify::set_case(finding, outcome.step.recipe.call);
  outcome.result = {.findings = {std::move(finding)}};
  return outcome;
}

// The first input with which alone the port goes wrong, and what it then does.
std::optional<Answer> blame_one_input(Caller& caller, const Answer& right, Manner manner) {
  const std::vector<InputSpec>& inputs = right.call.signature().inputs;
  if (inputs.size() < 2 || manner >= Manner::Out) return std::nullopt;
  for (const InputSpec& input : inputs) {
    std::optional<Answer> answer = caller.repeat(right, manner, input.name);
    if (answer && !was_refused(*answer) && answer->outcome.failed()) return answer;
  }
  return std::nullopt;
}

std::string how_called(const Step& step) {
  return fmt::format("{}{}", describe(step.manner), step.only.empty() ? "" : " (only " + step.only + ")");
}

Tensor first_rows(const Tensor& tensor, std::int64_t rows) {
  Shape shape = tensor.shape();
  shape[0] = rows;
  return Tensor::view(tensor.dtype(), shape, tensor.bytes().data(), tensor.owner());
}

// The rows of a batch run along dim 0 of the first input, and of any other with as many. An input whose
// values shape the outputs is taken for the lengths of sequences of rows.
std::optional<Call> first_of_batch(const Call& call) {
  if (call.signature().inputs.empty() || call.list(0).empty() || call.list(0)[0].shape().empty())
    return std::nullopt;
  const std::int64_t batch = call.list(0)[0].shape()[0];
  std::int64_t kept = 1;
  Call alone = call;
  for (const bool lengths : {true, false}) {
    for (std::size_t position = 0; const InputSpec& spec : call.signature().inputs) {
      for (Tensor& tensor : alone.list(position++)) {
        if (spec.shapes_outputs != lengths || tensor.shape().empty() || tensor.size() == 0) continue;
        if (lengths && tensor.dtype() == DType::Int64) {
          kept = tensor.as<std::int64_t>()[0];
          tensor = first_rows(tensor, 1);
        } else if (tensor.shape()[0] == batch && kept > 0 && kept < batch) {
          tensor = first_rows(tensor, kept);
        }
      }
    }
  }
  return kept > 0 && kept < batch ? std::optional(alone) : std::nullopt;
}

// The part of the batch's outputs that `alone` must give again. Nothing unless the reference agrees that it
// must, as for some operators a row is not independent of the others.
std::optional<NamedTensors> share_of(const Call& alone, const NamedTensors& batch) {
  try {
    NamedTensors share;
    for (const auto& [name, type] : inferred_outputs(alone)) {
      const Tensor* whole = find_tensor(batch, name);
      if (whole == nullptr) continue;
      const bool has_rows =
          !type.shape().empty() && !whole->shape().empty() && whole->shape()[0] >= type.shape()[0];
      share.push_back({name, has_rows ? first_rows(*whole, type.shape()[0]) : *whole});
    }
    if (verify::judge(alone, share).passed()) return share;
  } catch (const Error&) {
    return std::nullopt;  // the row alone is no valid call
  }
  return std::nullopt;
}

}  // namespace

std::optional<Outcome> probe_manner(Caller& caller, const Answer& right, Manner manner) {
  std::optional<Answer> answer = caller.repeat(right, manner);
  if (!answer) return std::nullopt;
  if (!answer->outcome.failed() && !was_refused(*answer)) {
    if (manner != Manner::Plain || identical(answer->outputs, right.outputs)) return std::nullopt;
    return warning(answer->outcome, "repeatable",
                   "the same call twice gave right results with different bits");
  }
  if (manner == Manner::Plain) {
    if (!answer->outcome.failed()) return std::nullopt;
    return with_state(answer->outcome, {right.outcome.step}, "the same call gave a right result first");
  }
  // Is it the manner, or just that this is the second call?
  if (std::optional<Outcome> again = probe_manner(caller, right, Manner::Plain); again && again->failed())
    return again;
  // A port that refuses one input's strides may still misread another's.
  if (std::optional<Answer> one = blame_one_input(caller, right, manner)) answer = std::move(one);

  Outcome& outcome = answer->outcome;
  const std::string how = how_called(outcome.step);
  if (was_refused(*answer) && (manner != Manner::Out || !outcome.failed())) {
    return warning(outcome, manner >= Manner::Out ? "out_refused" : "strides_refused",
                   "the port refuses a call " + how);
  }
  if (!has_wrong_outputs(outcome)) {
    for (Finding& finding : outcome.result.findings) finding.details.push_back("called " + how);
    return outcome;
  }
  const std::string message = fmt::format("the result is wrong {}, and right otherwise", how);
  if (manner == Manner::InPlace) return warning(outcome, "aliasing", message);
  return blamed_on(outcome, manner == Manner::Out ? "out" : "strides", message);
}

std::optional<Outcome> probe_new_data(Caller& caller, const Answer& right) {
  const Step& first = right.outcome.step;
  if (first.recipe.pattern == cases::Pattern::Ones) return std::nullopt;
  const Answer second = caller.call(first.with_other_data(1));
  if (!second.outcome.failed()) return std::nullopt;
  const std::string stale = stale_part(right, second);
  return stale.empty() ? second.outcome : with_state(second.outcome, {first}, stale);
}

std::optional<Outcome> probe_row_alone(Caller& caller, const Answer& right, const cases::Domain& domain) {
  const std::optional<Call> alone = first_of_batch(right.call);
  const std::optional<NamedTensors> share = alone ? share_of(*alone, right.outputs) : std::nullopt;
  if (!share || !device_limits(*alone, alone->soc()).empty()) return std::nullopt;
  Step step{{*alone, right.outcome.step.recipe.pattern}, true};
  if (!domain.contains(step.recipe)) return std::nullopt;
  // The history must not keep the whole batch alive.
  step.recipe.call.bind_inputs([&] {
    NamedTensors inputs = alone->named_inputs();
    for (NamedTensor& input : inputs) input.tensor = input.tensor.clone();
    return inputs;
  }());
  const Answer answer = caller.call(step);
  if (answer.outcome.failed()) return answer.outcome;
  const auto differs = std::ranges::find_if(*share, [&](const NamedTensor& part) {
    const Tensor* own = find_tensor(answer.outputs, part.name);
    return own != nullptr && !identical(part.tensor, *own);
  });
  if (!answer.outcome.passed() || differs == share->end()) return std::nullopt;
  if (std::optional<Outcome> again = probe_manner(caller, right, Manner::Plain)) return again;
  return warning(
      right.outcome, "batch_invariance",
      fmt::format("the bits of {} change with the batch size: its start differs when computed alone",
                  differs->name));
}

Contract::Contract(Caller& caller, cases::Domain domain) : caller_(caller), domain_(std::move(domain)) {
  for (const Manner manner : {Manner::Guarded, Manner::Offset, Manner::FirstDim, Manner::Rows,
                              Manner::Transposed, Manner::Spaced}) {
    if (is_possible(caller.callee(), manner)) layouts_.push_back(manner);
  }
}

std::vector<Outcome> Contract::examine(const Answer& right) {
  std::vector<Outcome> found;
  const auto note = [&](std::optional<Outcome> outcome) {
    if (outcome) found.push_back(*std::move(outcome));
  };
  const std::int64_t turn = turn_++;
  const bool is_large = right.outcome.step.size() > kLarge;
  const auto is_due = [&](std::int64_t period, std::int64_t phase) {
    return !is_large && (turn < kThoroughCases || turn % period == phase);
  };
  // First, as some ports remember only their last call.
  if (is_due(5, 0)) note(probe_new_data(caller_, right));
  if (is_due(11, 2)) note(probe_manner(caller_, right, Manner::Plain));
  for (std::int64_t i = 0; const Manner layout : layouts_) {
    if (is_due(std::ssize(layouts_), i++)) note(probe_manner(caller_, right, layout));
  }
  if (caller_.callee().takes_out) {
    note(probe_manner(caller_, right, Manner::Out));
    if (is_due(3, 1)) note(probe_manner(caller_, right, Manner::InPlace));
  }
  // Other data is often summed exactly, in any order.
  if (right.outcome.step.recipe.pattern != cases::Pattern::Normal || right.call.named_inputs().empty())
    return found;
  const Shape shape = right.call.named_inputs().front().tensor.shape();
  const std::int64_t rows = shape.empty() ? 0 : shape[0];
  if (rows > most_rows_ || is_due(caller_.callee().in_process ? 1 : 4, 0))
    note(probe_row_alone(caller_, right, domain_));
  most_rows_ = std::max(most_rows_, rows);
  return found;
}

}  // namespace npuref::port
