#include "npuref/properties/ports/caller.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "npuref/judge/faults.h"
#include "npuref/properties/port.h"
#include "npuref/reference/reference.h"
#include "npuref/runtime/run.h"

namespace npuref::port {
namespace {

using verify::Finding;
using verify::Severity;

// Past this many input elements a call is not repeated, so its outputs need no copy and its memory no reuse.
constexpr std::int64_t kMostKept = 1 << 26;

verify::Result stopped_by(Finding finding, const Call& call) {
  return {.cases = 1,
          .findings = {std::move(finding)},
          .symptoms = std::make_shared<verify::Symptoms>(verify::symptoms_of(call))};
}

}  // namespace

std::string Step::identity() const {
  return fmt::format("{} {} {} {} {}", fmt::join(to_arguments(recipe.call), " "),
                     static_cast<int>(recipe.pattern), recipe.data_seed, to_string(manner), only);
}

Step Step::with_other_data(std::uint32_t turn) const {
  Step other{recipe};
  other.recipe.data_seed += turn;
  if (!has_data) return other;
  other.recipe.pattern = cases::Pattern::Normal;
  for (std::size_t position = 0; const InputSpec& spec : recipe.call.signature().inputs) {
    for (Tensor& tensor : other.recipe.call.list(position++)) {
      if (is_floating(tensor.dtype()) && !spec.shapes_outputs)
        tensor = Tensor::placeholder(tensor.dtype(), tensor.shape());
    }
  }
  return other;
}

bool Step::has_shapes_of(const Step& other) const {
  for (std::size_t position = 0; position < recipe.call.signature().inputs.size(); ++position) {
    if (!std::ranges::equal(recipe.call.list(position), other.recipe.call.list(position), {}, &Tensor::shape,
                            &Tensor::shape))
      return false;
  }
  return true;
}

const Finding* Outcome::error_of(std::string_view kind) const {
  const auto found = std::ranges::find_if(result.findings, [&](const Finding& finding) {
    return finding.severity == Severity::Error && verify::kind_of(finding) == kind;
  });
  return found == result.findings.end() ? nullptr : &*found;
}

bool identical(const NamedTensors& a, const NamedTensors& b) {
  return a.size() == b.size() && std::ranges::all_of(a, [&](const NamedTensor& one) {
           const Tensor* other = find_tensor(b, one.name);
           return other != nullptr && npuref::identical(one.tensor, *other);
         });
}

Answer Caller::call(const Step& step, const Suspects& suspects) {
  Call call = step.call();
  try {
    // Without rules only the reference knows whether the call is valid, and a port may crash if it is not.
    if (!call.op().rules) output_types(call);
  } catch (const reference::NoVerdict& error) {
    return {{step, {.unjudged = {verify::no_verdict(error.what())}}}, call};
  }
  std::optional<Staged> staged;
  if (callee_.in_process) staged.emplace(call, step.manner, step.only, std::exchange(last_inputs_, {}));
  return run(step, std::move(call), std::move(staged), nullptr, suspects);
}

std::optional<Answer> Caller::repeat(const Answer& right, Manner manner, const std::string& only) {
  std::optional<Staged> staged;
  if (callee_.in_process) staged.emplace(right.call, manner, only);
  if (manner != Manner::Plain && !(staged && staged->is_special())) return std::nullopt;
  const Step& step = right.outcome.step;
  return run({step.recipe, step.has_data, manner, only}, right.call, std::move(staged), &right.outputs,
             kNoSuspects);
}

Answer Caller::run(const Step& step, Call call, std::optional<Staged> staged, const NamedTensors* right,
                   const Suspects& suspects) {
  Answer answer{{step, {}, history_.size()}, std::move(call)};
  history_.push_back(step);
  verify::Result& result = answer.outcome.result;
  try {
    properties::Invocation bare{answer.call};
    answer.outputs = callee_.run(staged ? staged->invocation() : bare);
  } catch (const properties::PortUnavailable&) {
    throw;
  } catch (const properties::Unsupported& skip) {
    result = {
        .findings = {{"skipped", Severity::Warning, true, fmt::format("not implemented: {}", skip.what())}},
        .unjudged = {{"case", "skipped by the port", 1, 0, skip.what()}}};
  } catch (const properties::PortFailure& failure) {
    result = stopped_by(failure.finding(), answer.call);
  } catch (const std::exception& error) {
    result = stopped_by({.property = "crash", .message = fmt::format("the port threw: {}", error.what())},
                        answer.call);
  }
  if (result.findings.empty()) {
    if (staged) answer.outputs = staged->outputs(std::move(answer.outputs));
    const bool is_kept = step.size() <= kMostKept;
    // The port may use its memory again.
    for (NamedTensor& output : answer.outputs)
      output.tensor = is_kept ? output.tensor.clone() : output.tensor;
    std::vector<Finding> damage = staged ? staged->damage() : std::vector<Finding>{};
    if (right != nullptr && damage.empty() && identical(answer.outputs, *right)) {
      result.cases = 1;
    } else {
      result = verify::compare("", answer.call, answer.outputs,
                               {.criterion = criterion_, .small_case = 0, .suspects = suspects});
    }
    std::ranges::move(damage, std::back_inserter(result.findings));
    if (staged && is_kept) last_inputs_ = std::move(staged->invocation().inputs);
  }
  for (Finding& finding : result.findings) verify::set_case(finding, answer.call);
  return answer;
}

void Caller::stop() {
  try {
    if (callee_.stop) callee_.stop();
  } catch (const properties::PortFailure& failure) {
    if (!bad_exit_) bad_exit_ = failure.finding();
  }
}

}  // namespace npuref::port
