#include "npuref/properties/shapes/baseline.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/properties/shapes/check_operator.h"
#include "npuref/properties/shapes/golden_judge.h"
#include "npuref/properties/shapes/plausible.h"
#include "npuref/properties/shapes/translation.h"

namespace npuref::shape_check {
namespace {

constexpr const char* kChange = "result_unchanged";
constexpr const char* kRefusal = "refused";
constexpr std::size_t kMostForGolden = 48;

bool is_mismatch(const Finding& fault) { return fault.property.ends_with("_matches"); }

// Whether `a` says all that `b` does.
bool refines(const Shape& a, const Shape& b) {
  const auto as_known = [](std::int64_t x, std::int64_t y) { return x == y || y == kUnknownDim; };
  return is_unknown_rank(b) || (!is_unknown_rank(a) && std::ranges::equal(a, b, as_known));
}

bool fits_concrete(const Answer& hidden, const Answer& concrete) {
  const auto fits = [](const cann::OutputResult& a, const cann::OutputResult& b) {
    return compatible(a.dims, b.dims);
  };
  return hidden.ending == Ending::kAccepted && std::ranges::equal(hidden.outputs, concrete.outputs, fits);
}

Answer dtypes_of(Subject& subject, const Case& c) {
  return subject.op().registration.has_dtype_function ? subject.dtypes(c) : Answer();
}

}  // namespace

Baseline::Baseline(Subject& now, Interface earlier, cann::Callee& callee, GoldenCheck* golden,
                   const Options& options)
    : now_(now),
      then_(std::move(earlier), callee),
      judge_then_(judge_for(then_, options.soc.value_or(Soc::Any))),
      golden_(golden),
      options_(options) {}

void Baseline::review(const Case& c, Finding& fault) {
  if (fault.property == kChange) return;
  const auto [then, faithful] = translate(now_.op(), then_.op(), c);
  const Examination before = judge_then_(then);
  fault.known = std::ranges::any_of(before.faults, [&](const Finding& other) {
    const bool alike = other.key == fault.key || (other.property == fault.property && !is_mismatch(fault));
    const bool wrong_otherwise =
        is_mismatch(fault) && then_.op().known != nullptr && other.details != fault.details;
    return alike && !wrong_otherwise;
  });
  // What only the golden finds was there before if the result is the same.
  if (golden_ != nullptr && (is_mismatch(fault) || fault.property == "accepts_valid")) {
    const auto dtype = &cann::OutputResult::dtype;
    const Answer dtypes = dtypes_of(now_, c);
    const Answer dtypes_then = dtypes_of(then_, then);
    const bool same_dtypes = dtypes.ending == dtypes_then.ending &&
                             std::ranges::equal(dtypes.outputs, dtypes_then.outputs, {}, dtype, dtype);
    fault.known =
        fault.property == "dtype_matches" ? same_dtypes : same_shapes(now_.shapes(c), then_.shapes(then));
  }
  const bool regression =
      !fault.known && faithful && before.valid && before.faults.empty() && fault.valid_input && !is_huge(c);
  if (regression && !options_.since.accept_changes) fault.severity = Severity::Error;
}

Finding Baseline::change(const Case& c, std::string_view what, const std::string& before,
                         const std::string& after, std::string location) const {
  return {.property = kChange,
          .message = fmt::format("{}{} is {}; at {} it was {}", given(c), what, after,
                                 options_.since.revision, before),
          .details = {"expected: " + before, "actual:   " + after},
          .location = std::move(location),
          .key = fmt::format("change of {} with {}", what.substr(0, what.find('.')), describe(c.hiding()))};
}

std::optional<Finding> Baseline::change_of_shape(const Case& c, const Case& then, bool was_valid) {
  const Answer before = then_.shapes(then);
  const Answer after = now_.shapes(c);
  // A crash is a fault of its own, and the end of one is no change to object to.
  if (check_shapes_sound(then_, then, before) || check_ending(now_, c, after)) return std::nullopt;
  if (before.ending != after.ending) {
    const bool refused = after.ending == Ending::kRefused;
    if (refused ? !was_valid : c.hiding() != Hiding::None) return std::nullopt;
    Finding fault = change(c, "the input", refused ? "accepted" : kRefusal, refused ? kRefusal : "accepted",
                           refusal(now_, c, after).location);
    if (refused) {
      fault.details = {"expected: " + outcome_text(before), refusal(now_, c, after).details.back()};
    } else {
      fault.severity = Severity::Warning;
      fault.valid_input = looks_ordinary(now_.op(), c);
      fault.key = "accepts more";
    }
    return fault;
  }
  for (std::size_t i = 0; i < after.outputs.size() && after.ending == Ending::kAccepted; ++i) {
    const std::optional<std::size_t> k = same_output(now_.op(), c, then_.op(), then, i);
    if (!k || !before.outputs[*k].written || before.outputs[*k].dims == after.outputs[i].dims) continue;
    const Shape& was = before.outputs[*k].dims;
    const Shape& is = after.outputs[i].dims;
    Finding fault = change(c, now_.output_name(c, i), to_string(was), to_string(is),
                           locate_difference(now_, after.outputs[i], was));
    // The concrete result bears out an answer that has only become more precise.
    if (c.hiding() != Hiding::None && refines(is, was) && fits_concrete(after, now_.shapes(c.whole())))
      fault.severity = Severity::Warning;
    if (!was_valid) doubt(fault, c);
    return fault;
  }
  return std::nullopt;
}

std::optional<Finding> Baseline::change_of_dtype(const Case& c, const Case& then) {
  const Answer before = dtypes_of(then_, then);
  const Answer after = dtypes_of(now_, c);
  if (before.ending != Ending::kAccepted || before.outputs.empty() || check_ending(now_, c, after))
    return std::nullopt;
  if (after.ending == Ending::kRefused)
    return change(c, "the input's dtype", "accepted", kRefusal, refusal(now_, c, after).location);
  for (std::size_t k = 0; k < before.outputs.size(); ++k) {
    const std::optional<std::size_t> i = same_output(then_.op(), then, now_.op(), c, k);
    if (!i || !before.outputs[k].written) continue;
    const cann::OutputResult is = after.outputs.empty() ? cann::OutputResult() : after.outputs[*i];
    if (is.written && is.dtype == before.outputs[k].dtype) continue;
    return change(c, "the dtype of " + now_.output_name(c, *i), dtype_name(before.outputs[k].dtype),
                  is.written ? dtype_name(is.dtype) : "never set", now_.locate({is.rank_writer}));
  }
  return std::nullopt;
}

void Baseline::compare(const Case& c, Examination& examination) {
  // An operator's own reference says more than its earlier function can.
  const auto [then, faithful] = translate(now_.op(), then_.op(), c);
  if (!faithful || golden_ == nullptr || is_huge(c)) return;
  const Examination whole = judge_then_(then.whole());
  const auto add = [&](std::optional<Finding> fault) {
    if (!fault) return;
    std::vector<Case>& cases = changed_[fault->key];
    if (c.hiding() == Hiding::None && suits_golden(c) && std::ranges::count(cases, c) == 0) {
      if (cases.size() == kMostForGolden) cases.erase(cases.begin() + kMostForGolden / 2);
      cases.push_back(c);
    }
    examination.faults.push_back(std::move(*fault));
  };
  const auto was_wrong = [&](std::string_view property) {
    return std::ranges::count(whole.faults, property, &Finding::property) > 0;
  };
  if (c.hiding() == Hiding::None) {
    if (!was_wrong("shape_matches") && (whole.valid || examination.valid || is_small(c)))
      add(change_of_shape(c, then, whole.valid));
    if (whole.valid && !was_wrong("declared_dtypes") && !was_wrong("dtype_matches"))
      add(change_of_dtype(c, then));
  } else if (whole.valid && examination.faults.empty() && !change_of_shape(c.whole(), then.whole(), true) &&
             fits_concrete(then_.shapes(then), then_.shapes(then.whole()))) {
    add(change_of_shape(c, then, true));
  }
}

void Baseline::search(const cann::Program& earlier, const std::vector<Case>& starts, const Budget& budget,
                      Findings& findings) {
  if (golden_ == nullptr) return;
  for (const Case& c : golden_->completed()) findings.examine(c);
  std::vector<Case> seeds(starts.size());
  std::ranges::transform(starts, seeds.begin(),
                         [&](const Case& c) { return translate(now_.op(), then_.op(), c).c; });
  const Examine examine = [&](const Case& then) {
    auto [c, faithful] = translate(then_.op(), now_.op(), then);
    c.vouched = c.vouched && std::ranges::count(starts, c.whole().inputs, &Case::inputs) > 0;
    if (faithful) findings.examine(c);
    return judge_then_(then).valid;
  };
  verify::Result unused;
  search_general(then_, earlier.literals, seeds, budget, examine, unused);
}

// It must never side with the earlier function, and must decide at least one case.
bool Baseline::golden_sides_with_change(const std::vector<Case>& cases) {
  bool sided = false;
  for (const Case& c : cases) {
    if (now_.shapes(c).ending == Ending::kRefused || dtypes_of(now_, c).ending == Ending::kRefused) {
      const std::optional<bool> completes = golden_->completes(c);
      if (completes == true) return false;
      sided |= completes.has_value();
      continue;
    }
    const Examination after = golden_->judge_with_golden(now_, c);
    for (Finding fault : after.faults) {
      review(c, fault);
      if (is_mismatch(fault) && !fault.known) return false;
    }
    // Under another definition, the golden can only speak of the present function.
    const bool comparable = translate(now_.op(), then_.op(), c).c == c;
    sided |= after.answered &&
             (!comparable || std::ranges::any_of(golden_->judge_with_golden(then_, c).faults, is_mismatch));
  }
  return sided;
}

void Baseline::settle(verify::Result& result) {
  result.notes.push_back("compared with " + options_.since.revision);
  for (Finding& finding : result.findings) {
    const bool is_change = finding.property == kChange;
    if (finding.known) {
      finding.message = "known: " + finding.message;
    } else if (is_change && options_.since.accept_changes) {
      finding.message = "accepted: " + finding.message;
    } else if (is_change && golden_sides_with_change(changed_[finding.key])) {
      finding.message = "the golden agrees: " + finding.message;
    } else {
      if (is_change && finding.severity == Severity::Error)
        finding.details.emplace_back("if that is intended, pass --accept-changes");
      continue;
    }
    finding.severity = Severity::Warning;
  }
  std::ranges::stable_sort(result.findings, {}, &Finding::severity);
}

}  // namespace npuref::shape_check
