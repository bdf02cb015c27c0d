#include "npuref/properties/shapes/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "npuref/cann/source_text.h"
#include "npuref/io/text.h"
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

// A known fault must not hide a new one of its kind.
bool is_same(const Finding& a, const Finding& b) { return a.key == b.key && a.known == b.known; }

// A crash goes by the text of its line, which stays when lines are added above it or the checkout moves.
std::string lasting_key(const Finding& fault) {
  const std::size_t colon = fault.location.rfind(':');
  if (colon == std::string::npos || !fault.key.ends_with(fault.location)) return fault.key;
  const std::filesystem::path file = fault.location.substr(0, colon);
  const std::size_t line = io::parse_number<std::size_t>(fault.location.substr(colon + 1)).value_or(0);
  const std::string text = std::filesystem::exists(file) ? cann::read_source(file) : "";
  const std::vector<std::string_view> lines = io::split(text, '\n');
  return fmt::format("{}{}: {}", fault.key.substr(0, fault.key.size() - fault.location.size()),
                     file.filename().string(), line - 1 < lines.size() ? lines[line - 1] : "");
}

bool repeats(const Finding& fault, const Finding& other) {
  return fault.known == other.known && fault.property == "no_crash" && other.property == fault.property &&
         other.location == fault.location && weight(other) > weight(fault);
}

}  // namespace

bool Findings::examine(const Case& c, const Reducer& reducer) {
  const Examination examination = judge_(c);
  if (examination.valid && !model_) model_ = c.whole();
  for (const Finding& fault : examination.faults) add_shrunk(c, fault, reducer);
  return examination.valid;
}

bool Findings::is_news(const Finding& fault) const {
  return std::ranges::none_of(entries_, [&](const Entry& entry) {
    return is_same(entry.fault, fault) && weight(entry.fault) >= weight(fault);
  });
}

std::optional<Finding> Findings::show_again(const Case& c, const Finding& fault) const {
  for (Finding& again : judge_(c).faults) {
    if (again.key != fault.key) continue;
    review_(c, again);
    if (is_same(again, fault) && weight(again) >= weight(fault)) return std::move(again);
  }
  return std::nullopt;
}

void Findings::add_shrunk(const Case& c, Finding fault, const Reducer& reducer) {
  review_(c, fault);
  if (!is_news(fault) || (is_hang(fault) && false_hangs_ >= kMostFalseHangs)) return;
  std::int64_t limit = subject_.effort() + kShrinkEffort;
  const Fails fails = [&](const Case& other) {
    return subject_.effort() < limit && show_again(other, fault);
  };
  Case smallest = reducer ? reducer(fails) : c;
  limit = subject_.effort() + kShrinkEffort;
  const bool has_rules = subject_.op().known != nullptr;
  // A golden says of each smaller case whether it is still valid.
  const bool by_golden = fault.property.ends_with("_matches") && c.expected.empty();
  if (!has_rules && c.vouched && !by_golden) {
    smallest = reveal(subject_.op(), smallest, fails);
  } else if (!has_rules || fault.valid_input) {  // A case that breaks one rule would go on to break others.
    smallest = simplify(subject_.op(), smallest, model_ && !by_golden ? &*model_ : nullptr, fails);
  }

  // Nothing is reported that does not happen twice; a hang gets far more time the second time.
  subject_.set_patient(true);
  std::optional<Finding> confirmed = show_again(smallest, fault);
  if (!confirmed && !(smallest == c)) confirmed = show_again(smallest = c, fault);
  subject_.set_patient(false);
  if (confirmed) {
    keep(smallest, std::move(*confirmed));
  } else if (is_hang(fault)) {
    ++false_hangs_;
  }
}

void Findings::add_as_is(const Case& c, Finding fault) {
  review_(c, fault);
  keep(c, std::move(fault));
}

void Findings::keep(const Case& c, Finding fault) {
  if (!is_news(fault)) return;
  std::erase_if(entries_, [&](const Entry& entry) { return is_same(entry.fault, fault); });
  entries_.push_back({c, std::move(fault)});
}

std::vector<verify::Finding> Findings::to_report(const std::vector<std::string>& command) const {
  std::vector<Entry> sorted = entries_;
  std::ranges::stable_sort(sorted, std::greater(), [](const Entry& entry) {
    return std::pair(!entry.fault.known, weight(entry.fault));
  });
  std::vector<verify::Finding> findings;
  for (const auto& [c, fault] : sorted) {
    const auto is_original = std::bind_front(repeats, std::cref(fault));
    if (std::ranges::any_of(entries_, is_original, &Entry::fault)) continue;
    std::vector<std::string> replay = command;
    replay.insert(replay.end(), {"--replay", to_replay_text(subject_.op(), c)});
    Finding& shown = findings.emplace_back(fault);
    shown.key = lasting_key(fault);
    shown.case_text = to_seen_text(subject_.op(), c);
    shown.case_json = to_json(subject_.op(), c);
    shown.replay = verify::shell_command(replay);
  }
  return findings;
}

}  // namespace npuref::shape_check
