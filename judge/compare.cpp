#include "npuref/judge/compare.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/infer/inference.h"
#include "npuref/judge/causes.h"
#include "npuref/judge/evidence.h"
#include "npuref/judge/judge.h"
#include "npuref/judge/sources.h"
#include "npuref/reference/reference.h"
#include "npuref/ttk/criteria.h"

namespace npuref::verify {
namespace {

// All that is gathered of one output while it is judged.
struct Gathered {
  explicit Gathered(const OutputJudgement& output)
      : ttk(output.dtype), evidence(output.dtype, output.shape) {}

  ttk::Tally ttk;
  Evidence evidence;
};

OutputReport report_on(const Call& call, const OutputJudgement& output, const Gathered& gathered,
                       std::string cause) {
  OutputReport report{.name = std::string(output.name),
                      .dtype = output.dtype,
                      .shape = output.shape,
                      .passed = !output.failed,
                      .wrong = output.wrong,
                      .patterns = gathered.evidence.patterns(),
                      .likely_cause = std::move(cause),
                      .map = gathered.evidence.map()};
  for (const auto& [index, expected, actual, bound] : output.worst) {
    report.worst.push_back({coordinates(output.shape, index), expected, actual, bound});
  }
  if (call.signature().outputs[output.output].cpu_only) return report;  // TTK never sees it
  report.ttk = {gathered.ttk.mixed(), gathered.ttk.stat_rel_err()};
  if (output.missing || !output.type_fault.empty()) {
    for (ttk::Verdict& verdict : report.ttk)
      verdict = {verdict.criterion, false, "missing or of the wrong type"};
  }
  return report;
}

std::string describe(const ttk::Verdict& verdict) {
  return fmt::format("TTK {} {}: {}", verdict.criterion, verdict.passed ? "passes" : "fails",
                     verdict.figures);
}

Finding value_finding(const OutputJudgement& output, const OutputReport& report) {
  const std::string subject = report.name + " " + type_string(report.dtype, report.shape);
  const std::int64_t size = element_count(report.shape);
  Finding finding{.property = "values"};
  if (output.wrong == 0) {
    finding = {.property = "bias", .message = output.bias_fault};
  } else {
    finding.message = fmt::format("{}: {} of {} elements {} wrong ({:.3g}%)", subject, output.wrong, size,
                                  output.wrong == 1 ? "is" : "are", 100.0 * output.wrong / size);
    if (!output.bias_fault.empty()) finding.details.push_back("bias: " + output.bias_fault);
  }
  for (const auto& [place, expected, actual, bound] : report.worst) {
    finding.details.push_back(fmt::format("{}{}: expected {}, actual {}, bound {:.3g}", report.name,
                                          npuref::to_string(place), format_value(report.dtype, expected),
                                          format_value(report.dtype, actual), bound));
  }
  for (const std::string& pattern : report.patterns) finding.details.push_back("pattern: " + pattern);
  if (!report.likely_cause.empty()) finding.details.push_back("likely cause: " + report.likely_cause);
  for (const ttk::Verdict& verdict : report.ttk) finding.details.push_back(describe(verdict));
  return finding;
}

// Whether even the worst errors are a few steps of a 16-bit output.
bool errs_by_a_few_steps(const OutputJudgement& output) {
  const FloatFormat* format = float_format(output.dtype);
  return format != nullptr && bit_width(output.dtype) == 16 && output.wrong > 0 &&
         std::ranges::all_of(output.worst, [&](const Mismatch& m) {
           return std::abs(m.actual - m.expected) <= 4 * format->ulp(m.expected);
         });
}

Finding missing_finding(const OutputJudgement& output, const NamedTensors& got) {
  std::vector<std::string_view> names;
  for (const NamedTensor& tensor : got) names.push_back(tensor.name);
  const std::string given = names.empty() ? "nothing" : fmt::format("{}", fmt::join(names, ", "));
  return {.property = "missing_output",
          .severity = output.failed ? Severity::Error : Severity::Warning,
          .message = fmt::format("{} is missing{}; the port gave {}", output.name,
                                 output.failed ? "" : ", so that CPU-only output went unchecked", given)};
}

// Findings about an output that is there, with the right type.
void add_value_findings(std::vector<Finding>& findings, const OutputJudgement& output,
                        const OutputReport& report, Criterion criterion, bool estimated) {
  const bool ttk_decides = criterion != Criterion::Derived && !report.ttk.empty();
  if (ttk_decides) {
    const ttk::Verdict& verdict = report.ttk[criterion == Criterion::Mixed ? 0 : 1];
    if (!verdict.passed) {
      findings.push_back({.property = fmt::format("ttk_{}", verdict.criterion),
                          .message = report.name + ": " + describe(verdict)});
    }
  }
  if (output.failed) {
    findings.push_back(value_finding(output, report));
    if (estimated && errs_by_a_few_steps(output)) {
      findings.back().details.emplace_back(
          "if the kernel is meant to keep 16-bit values between its steps, say so: with_intermediates() in "
          "Python, or --intermediates");
    }
    if (ttk_decides) findings.back().severity = Severity::Warning;
  }
  const auto warn = [&](std::string property, std::int64_t count, std::string_view what) {
    if (count == 0) return;
    findings.push_back({.property = std::move(property),
                        .severity = Severity::Warning,
                        .message = fmt::format("{}: {} of {} elements {}", output.name, count,
                                               element_count(output.shape), what)});
  };
  warn("ties", output.other_ties, "are exact ties that went to the other neighbour than on the device");
  warn("unspecified", output.unspecified, "differ where the operator leaves the value open");
}

// A case file's expected.*, which may cover only some outputs. Mostly they are the reference's own values,
// which shows while the port is judged; others need a judgement of their own.
class StoredOutputs {
 public:
  explicit StoredOutputs(const NamedTensors& tensors) : tensors_(tensors) {}

  void follow(const JudgedChunk& chunk) {
    const Tensor* stored = find_tensor(tensors_, chunk.output.name);
    if (stored == nullptr || stored->dtype() != chunk.output.dtype || stored->shape() != chunk.output.shape)
      return;
    const auto values = std::make_unique_for_overwrite<double[]>(chunk.expected.size());
    read_values(*stored, chunk.offset, std::span(values.get(), chunk.expected.size()));
    if (std::memcmp(values.get(), chunk.expected.data(), chunk.expected.size_bytes()) == 0)
      confirmed_ += std::ssize(chunk.expected);
  }

  void check(std::vector<Finding>& findings, const Call& call) const {
    std::int64_t elements = 0;
    for (const NamedTensor& stored : tensors_) elements += std::max<std::int64_t>(stored.tensor.size(), 1);
    if (confirmed_ == elements) return;
    Judgement judgement = judge(call, tensors_);
    std::erase_if(judgement.outputs, [](const OutputJudgement& output) { return output.missing; });
    if (judgement.passed()) return;
    findings.push_back(
        {.property = "stored_expected",
         .severity = Severity::Warning,
         .message = "the reference rejects the case's own expected.*; the port was judged by the reference",
         .details = {judgement.summary()}});
  }

 private:
  const NamedTensors& tensors_;
  std::atomic<std::int64_t> confirmed_ = 0;
};

bool is_compared(const OutputJudgement& output) { return !output.missing && output.type_fault.empty(); }

void count_unjudged(Result& result, const Judgement& judgement, const CompareOptions& options) {
  Unjudged open{"element", "left open by the operator", 0, 0, "", Unjudged::Weight::Inherent};
  bool any_settled = false;
  for (const OutputJudgement& output : judgement.outputs) {
    if (output.missing && (options.partial || !output.failed)) {
      add(result.unjudged, {"output", "not given", 1, 0, std::string(output.name),
                            output.failed ? Unjudged::Weight::Avoidable : Unjudged::Weight::Inherent});
    }
    const std::int64_t size = is_compared(output) ? element_count(output.shape) : 0;
    open.count += output.open;
    open.total += size;
    any_settled |= size > 0 && output.open * 2 <= size;
  }
  // One output can be the whole answer, as a NaN scale is for the elements under it.
  if (any_settled && open.count * 2 > open.total) open.total = 0;
  add(result.unjudged, open);
  if (options.partial && std::ranges::all_of(judgement.outputs, &OutputJudgement::missing)) result.cases = 0;
}

Result examine(const Call& call, const NamedTensors& got, const CompareOptions& options) {
  std::map<std::size_t, Gathered> gathered;
  std::mutex mutex;
  StoredOutputs stored(options.stored);
  const Judgement judgement = judge(call, got, [&](const JudgedChunk& chunk) {
    stored.follow(chunk);
    ttk::Tally part(chunk.output.dtype);
    part.add(chunk.expected, chunk.actual, chunk.offset);
    const std::lock_guard lock(mutex);
    Gathered& whole = gathered.try_emplace(chunk.output.output, chunk.output).first->second;
    whole.ttk.merge(part);
    whole.evidence.add(chunk);
  });
  std::vector<Witness> witnesses;
  witnesses.reserve(judgement.outputs.size());
  for (const OutputJudgement& output : judgement.outputs) {
    witnesses.push_back({&output, &gathered.try_emplace(output.output, output).first->second.evidence});
  }
  auto [matches, too_wide] = match_causes(call, witnesses, options.suspects);

  Result result{.cases = 1, .basis = judgement.estimated ? Basis::EstimatedBounds : Basis::DerivedBounds};
  if (options.criterion != Criterion::Derived) result.basis = Basis::TtkCriterion;
  Symptoms symptoms = symptoms_of(call);
  symptoms.causes_tried = !options.suspects;
  symptoms.has_values =
      std::ranges::any_of(judgement.outputs, [](const auto& o) { return element_count(o.shape) > 0; });
  symptoms.too_wide = std::move(too_wide);
  for (std::size_t i = 0; i < witnesses.size(); ++i) {
    const OutputJudgement& output = judgement.outputs[i];
    add_dims(symptoms.traits, std::string(output.name), output.shape);
    if (output.missing && options.partial) continue;
    const OutputReport report = report_on(call, output, gathered.at(output.output), likely_cause(matches[i]));
    if (output.missing) {
      result.findings.push_back(missing_finding(output, got));
    } else if (!output.type_fault.empty()) {
      result.findings.push_back({.property = "output_type", .message = output.type_fault});
    } else {
      add_value_findings(result.findings, output, report, options.criterion, judgement.estimated);
      if (output.failed)
        symptoms.wrong.push_back({report.name, witnesses[i].evidence->look(), std::move(matches[i])});
    }
    if (output.failed || !output.missing) result.outputs.push_back(report);
  }
  if (symptoms.size <= options.small_case) add_inputs_behind(result, call);
  count_unjudged(result, judgement, options);
  stored.check(result.findings, call);
  result.symptoms = std::make_shared<Symptoms>(std::move(symptoms));
  return result;
}

}  // namespace

Criterion parse_criterion(std::string_view name) {
  if (same_name(name, "derived")) return Criterion::Derived;
  if (same_name(name, ttk::kMixed) || same_name(name, "mix_tolerance")) return Criterion::Mixed;
  if (same_name(name, ttk::kStatRelErr)) return Criterion::StatRelErr;
  throw Error(fmt::format("the criterion is '{}'; it must be derived, mixed or stat_rel_err", name));
}

Unjudged no_verdict(std::string why) {
  return {"case", "on which the reference has no verdict", 1, 0, std::move(why), Unjudged::Weight::Inherent};
}

Result compare(std::string name, const Call& call, const NamedTensors& got, const CompareOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  Result result;
  try {
    result = examine(call, got, options);
  } catch (const reference::NoVerdict& error) {
    result.unjudged = {no_verdict(error.what())};
  }
  result.name = std::move(name);
  for (Finding& finding : result.findings) {
    set_case(finding, call);
    finding.replay = options.replay;
  }
  for (const std::string& limit : device_limits(call, call.soc())) {
    result.notes.push_back("beyond the device: " + limit);
  }
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
}

Result compare_stored(std::string name, const Call& call, const NamedTensors& expected,
                      const CompareOptions& options) {
  if (expected.empty()) throw Error("the case holds no expected.* to judge; name the outputs too");
  CompareOptions of_some = options;
  of_some.partial = true;
  return compare(std::move(name), call, expected, of_some);
}

}  // namespace npuref::verify
