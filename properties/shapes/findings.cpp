#include "npuref/properties/shapes/findings.h"

#include <algorithm>
#include <functional>

#include "npuref/properties/shapes/case_text.h"

namespace npuref::shape_check {
namespace {

constexpr std::int64_t kShrinkEffort = 4000;
constexpr int kMostFalseHangs = 3;

bool is_hang(const Fault& fault) { return fault.property == "terminates"; }

bool repeats(const Fault& fault, const Fault& other) {
  const bool same_crash =
      fault.property == "no_crash" && other.property == fault.property && other.location == fault.location;
  return (same_crash && other.standing > fault.standing) ||
         (other.key == fault.echo_of && other.standing != Standing::Invalid);
}

}  // namespace

bool Findings::examine(const Case& c, const Reducer& reducer) {
  const Examination examination = judge_(c);
  for (const Fault& fault : examination.faults) add_shrunk(c, fault, reducer);
  return examination.valid;
}

bool Findings::is_news(const Fault& fault) const {
  return std::ranges::none_of(entries_, [&](const Entry& entry) {
    return entry.fault.key == fault.key && entry.fault.standing >= fault.standing;
  });
}

std::optional<Fault> Findings::show_again(const Case& c, const Fault& fault) const {
  for (Fault& again : judge_(c).faults) {
    if (again.key == fault.key && again.standing >= fault.standing) return std::move(again);
  }
  return std::nullopt;
}

void Findings::add_shrunk(const Case& c, const Fault& fault, const Reducer& reducer) {
  if (!is_news(fault) || (is_hang(fault) && false_hangs_ >= kMostFalseHangs)) return;
  std::int64_t limit = subject_.effort() + kShrinkEffort;
  const Fails fails = [&](const Case& other) {
    return subject_.effort() < limit && show_again(other, fault);
  };
  Case smallest = reducer ? reducer(fails) : c;
  limit = subject_.effort() + kShrinkEffort;
  const Latitude latitude = has_oracle_ || fault.standing == Standing::Invalid ? Latitude::Free
                            : c.vouched                                        ? Latitude::KeepRanks
                                                                               : Latitude::KeepRelations;
  // A case that breaks one rule would go on to break others, and be a worse example for it.
  if (!has_oracle_ || fault.standing != Standing::Invalid)
    smallest = simplify(subject_.op(), smallest, latitude, fails);

  // Nothing is reported that does not happen twice; a hang gets far more time the second time.
  subject_.set_patient(true);
  std::optional<Fault> confirmed = show_again(smallest, fault);
  if (!confirmed && !(smallest == c)) confirmed = show_again(smallest = c, fault);
  subject_.set_patient(false);
  if (confirmed) {
    add_as_is(smallest, std::move(*confirmed));
  } else if (is_hang(fault)) {
    ++false_hangs_;
  }
}

void Findings::add_as_is(const Case& c, Fault fault) {
  if (!is_news(fault)) return;
  std::erase_if(entries_, [&](const Entry& entry) { return entry.fault.key == fault.key; });
  entries_.push_back({c, std::move(fault)});
}

std::vector<verify::Finding> Findings::to_report(const std::vector<std::string>& command, bool strict) const {
  std::vector<Entry> sorted = entries_;
  std::ranges::stable_sort(sorted, std::greater(), [](const Entry& entry) { return entry.fault.standing; });
  std::vector<verify::Finding> findings;
  for (const auto& [c, fault] : sorted) {
    const auto is_original = std::bind_front(repeats, std::cref(fault));
    if (std::ranges::any_of(entries_, is_original, &Entry::fault)) continue;
    std::vector<std::string> replay = command;
    replay.insert(replay.end(), {"--replay", to_replay_text(subject_.op(), c)});
    findings.push_back({.property = fault.property,
                        .severity = strict || fault.standing == Standing::Wrong ? verify::Severity::Error
                                                                                : verify::Severity::Warning,
                        .valid_input = fault.standing != Standing::Invalid,
                        .message = fault.message,
                        .details = fault.details,
                        .location = fault.location,
                        .case_text = to_seen_text(subject_.op(), c),
                        .case_json = to_json(subject_.op(), c),
                        .replay = verify::shell_command(replay)});
  }
  return findings;
}

}  // namespace npuref::shape_check
