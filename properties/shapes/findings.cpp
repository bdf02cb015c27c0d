#include "npuref/properties/shapes/findings.h"

#include <algorithm>
#include <functional>

#include "npuref/properties/shapes/case_text.h"

namespace npuref::shape_check {
namespace {

constexpr std::int64_t kShrinkEffort = 4000;
constexpr int kMostFalseHangs = 3;

bool is_hang(const Finding& fault) { return fault.property == "terminates"; }

// An error counts for more than a warning, and then valid input for more than invalid.
int weight(const Finding& fault) {
  return (fault.severity == Severity::Error ? 2 : 0) + (fault.valid_input ? 1 : 0);
}

bool repeats(const Finding& fault, const Finding& other) {
  return fault.property == "no_crash" && other.property == fault.property &&
         other.location == fault.location && weight(other) > weight(fault);
}

}  // namespace

bool Findings::examine(const Case& c, const Reducer& reducer) {
  const Examination examination = judge_(c);
  for (const Finding& fault : examination.faults) add_shrunk(c, fault, reducer);
  return examination.valid;
}

bool Findings::is_news(const Finding& fault) const {
  return std::ranges::none_of(entries_, [&](const Entry& entry) {
    return entry.fault.key == fault.key && weight(entry.fault) >= weight(fault);
  });
}

std::optional<Finding> Findings::show_again(const Case& c, const Finding& fault) const {
  for (Finding& again : judge_(c).faults) {
    if (again.key == fault.key && weight(again) >= weight(fault)) return std::move(again);
  }
  return std::nullopt;
}

void Findings::add_shrunk(const Case& c, const Finding& fault, const Reducer& reducer) {
  if (!is_news(fault) || (is_hang(fault) && false_hangs_ >= kMostFalseHangs)) return;
  std::int64_t limit = subject_.effort() + kShrinkEffort;
  const Fails fails = [&](const Case& other) {
    return subject_.effort() < limit && show_again(other, fault);
  };
  Case smallest = reducer ? reducer(fails) : c;
  limit = subject_.effort() + kShrinkEffort;
  // An operator's rules tell when shrinking has made a case invalid.
  const bool has_rules = subject_.op().known != nullptr;
  const Latitude latitude = has_rules || !fault.valid_input ? Latitude::Free
                            : c.vouched                     ? Latitude::KeepRanks
                                                            : Latitude::KeepRelations;
  // A case that breaks one rule would go on to break others, and be a worse example for it.
  if (!has_rules || fault.valid_input) smallest = simplify(subject_.op(), smallest, latitude, fails);

  // Nothing is reported that does not happen twice; a hang gets far more time the second time.
  subject_.set_patient(true);
  std::optional<Finding> confirmed = show_again(smallest, fault);
  if (!confirmed && !(smallest == c)) confirmed = show_again(smallest = c, fault);
  subject_.set_patient(false);
  if (confirmed) {
    add_as_is(smallest, std::move(*confirmed));
  } else if (is_hang(fault)) {
    ++false_hangs_;
  }
}

void Findings::add_as_is(const Case& c, Finding fault) {
  if (!is_news(fault)) return;
  std::erase_if(entries_, [&](const Entry& entry) { return entry.fault.key == fault.key; });
  entries_.push_back({c, std::move(fault)});
}

std::vector<verify::Finding> Findings::to_report(const std::vector<std::string>& command) const {
  std::vector<Entry> sorted = entries_;
  std::ranges::stable_sort(sorted, std::greater(), [](const Entry& entry) { return weight(entry.fault); });
  std::vector<verify::Finding> findings;
  for (const auto& [c, fault] : sorted) {
    const auto is_original = std::bind_front(repeats, std::cref(fault));
    if (std::ranges::any_of(entries_, is_original, &Entry::fault)) continue;
    std::vector<std::string> replay = command;
    replay.insert(replay.end(), {"--replay", to_replay_text(subject_.op(), c)});
    Finding& shown = findings.emplace_back(fault);
    shown.case_text = to_seen_text(subject_.op(), c);
    shown.case_json = to_json(subject_.op(), c);
    shown.replay = verify::shell_command(replay);
  }
  return findings;
}

}  // namespace npuref::shape_check
