#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "npuref/report/render.h"
#include "npuref/report/words.h"

namespace npuref::report {
namespace {

using verify::Finding;
using verify::Result;
using verify::Verdict;

constexpr std::size_t kFewResults = 10;
constexpr std::size_t kLineWidth = 110;
constexpr std::size_t kIndent = 6;
constexpr std::size_t kCaseEnds = 200;

// Each line of `text`, indented.
void add_lines(std::string& out, std::size_t indent, std::string_view text) {
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    out.append(indent, ' ').append(text.substr(0, end)).append("\n");
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

std::string title(const Finding& finding) {
  return fmt::format("{} [{}{}]", to_string(finding.severity), finding.property,
                     finding.valid_input ? "" : ", invalid input");
}

void add_edges(std::string& out, const Result& result) {
  std::string line;
  for (const verify::EdgeCount& edge : result.edges) {
    const std::string entry = fmt::format("{} ({})", edge.name, edge.hits);
    if (!line.empty() && kIndent + line.size() + entry.size() + 3 > kLineWidth) {
      add_lines(out, kIndent, line + ",");
      line.clear();
    }
    line += (line.empty() ? "" : ", ") + entry;
  }
  add_lines(out, kIndent, line);
}

enum class Detail { Verdict, Messages, Full };

std::string text_of(const Result& result, Detail detail) {
  const bool in_full = detail == Detail::Full;
  constexpr std::string_view kLabels[] = {"PASS", "FAIL", "UNTESTED", "ERROR"};
  std::string name = result.name;
  std::ranges::replace(name, '\n', ' ');
  std::string out = fmt::format("{:5} {}", kLabels[static_cast<int>(result.verdict())], name);
  const std::string rest = headline(result);
  out += (rest.empty() ? "" : ": ") + rest + "\n";
  if (in_full && !result.pairs.missed.empty() && result.pairs.missed.size() <= kFewResults) {
    add_lines(out, kIndent, fmt::format("pairs not reached: {}", fmt::join(result.pairs.missed, "; ")));
  }
  add_lines(out, kIndent, result.error);
  const bool untested = result.verdict() == Verdict::Untested;
  for (const std::string& line : gap_lines(result.unjudged, untested ? result.decisive_gap() : nullptr)) {
    add_lines(out, kIndent, line);
  }
  for (std::size_t i = 0; i < result.findings.size() && detail != Detail::Verdict; ++i) {
    add_lines(out, kIndent, title(result.findings[i]) + " " + result.findings[i].message);
    if (in_full) add_lines(out, kIndent + 2, finding_details(result, i));
  }
  if (in_full) {
    for (const std::string& note : result.notes) add_lines(out, kIndent, "note: " + note);
  }
  return printable(out);
}

// Each kind of warning once, with the first result that has it.
std::string warnings_of_passes(const verify::Report& report) {
  std::map<std::string, std::pair<std::string, std::int64_t>> kinds;
  for (const Result& result : report.results) {
    if (result.verdict() != Verdict::Pass) continue;
    for (const Finding& warning : result.findings) {
      ++kinds.try_emplace(title(warning), result.name + ": " + warning.message, 0).first->second.second;
    }
  }
  std::string out;
  for (const auto& [kind, first] : kinds)
    out += fmt::format("{} {}, first in {}\n", kind, counted(first.second, "time"), first.first);
  return printable(out);
}

// Passes first. If the faults follow, a failed case gets only its verdict here.
std::string list_of_many(const verify::Report& report, bool faults_follow) {
  std::string out;
  std::string failed_cases;
  std::vector<const Result*> others;
  for (const Result& result : report.results) {
    if (result.verdict() == Verdict::Pass) {
      out += text_of(result, Detail::Verdict);
    } else if (faults_follow && result.verdict() == Verdict::Fail && result.symptoms != nullptr) {
      failed_cases += text_of(result, Detail::Verdict);
    } else {
      others.push_back(&result);
    }
  }
  out += warnings_of_passes(report);
  for (std::size_t i = 0; i < others.size(); ++i) {
    out += text_of(*others[i], i < kFewResults ? Detail::Full : Detail::Messages);
  }
  if (others.size() > kFewResults) {
    out += fmt::format("Details are shown for the first {}; --html and --json have them all.\n", kFewResults);
  }
  return out + failed_cases;
}

// For each of TTK's criteria that was applied to any output, whether all of them pass.
std::map<std::string_view, bool> ttk_verdicts(const Result& result) {
  std::map<std::string_view, bool> verdicts;
  for (const verify::OutputReport& output : result.outputs) {
    for (const ttk::Verdict& ttk : output.ttk) {
      verdicts.try_emplace(ttk.criterion, true).first->second &= ttk.passed;
    }
  }
  return verdicts;
}

std::string ttk_tally(const verify::Report& report) {
  std::map<std::string_view, std::pair<int, int>> counts;
  for (const Result& result : report.results) {
    for (const auto& [criterion, passed] : ttk_verdicts(result)) {
      counts[criterion].first += passed ? 1 : 0;
      ++counts[criterion].second;
    }
  }
  std::string text;
  for (const auto& [criterion, count] : counts) {
    text += fmt::format("; TTK {} passes {} of {}", criterion, count.first, count.second);
  }
  return text;
}

}  // namespace

std::string finding_details(const Result& result, std::size_t index) {
  const Finding& finding = result.findings[index];
  std::string lines;
  const auto add = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) lines += fmt::format("{}{}\n", label, text);
  };
  add("at:     ", finding.location);
  for (const std::string& detail : finding.details) add("", detail);
  const Finding* next = index + 1 < result.findings.size() ? &result.findings[index + 1] : nullptr;
  if (next != nullptr && next->case_text == finding.case_text && next->replay == finding.replay) return lines;
  const std::string& text = finding.case_text;
  // Attributes come last, after inputs that can run to hundreds.
  add("case:   ", text.size() <= 3 * kCaseEnds
                      ? text
                      : text.substr(0, kCaseEnds) + " ... " + text.substr(text.size() - kCaseEnds));
  add("replay: ", finding.replay);
  return lines;
}

std::string headline(const Result& result) {
  std::vector<std::string> parts;
  const bool is_one_file = result.cases == 1 && !result.outputs.empty() && result.edges.empty();
  if (!is_one_file && (result.cases > 0 || result.error.empty())) {
    parts.push_back(counted(result.cases, "case"));
    if (result.seconds >= 0.05) parts.back() += fmt::format(" in {:.1f} s", result.seconds);
  }
  if (!result.edges.empty()) {
    const auto missed = std::ranges::count(result.edges, 0, &verify::EdgeCount::hits);
    parts.push_back(fmt::format("{} of {} edge classes", result.edges.size() - missed, result.edges.size()));
  }
  if (const auto& [covered, missed] = result.pairs; covered > 0 || !missed.empty()) {
    parts.push_back(fmt::format("{} of {} pairs of choices", covered, covered + std::ssize(missed)));
  }
  if (is_one_file) {
    parts.push_back(counted(std::ssize(result.outputs), "output"));
    for (const auto& [criterion, passed] : ttk_verdicts(result)) {
      parts.push_back(fmt::format("TTK {} {}", criterion, passed ? "passes" : "fails"));
    }
  }
  constexpr std::string_view kBases[] = {"",
                                         "by derived bounds",
                                         "by bounds estimated from the golden",
                                         "by a TTK criterion",
                                         "against a known answer",
                                         "with no known answer"};
  if (result.basis != verify::Basis::Unstated && result.cases > 0) {
    parts.emplace_back(kBases[static_cast<std::size_t>(result.basis)]);
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string to_text(const Result& result) { return text_of(result, Detail::Full); }

std::string edge_list(const Result& result) {
  if (result.edges.empty()) return {};
  std::string out = fmt::format("Cases of {} in each edge class:\n", result.name);
  add_edges(out, result);
  return printable(out);
}

std::string tally(const verify::Report& report) {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(report.results, verdict, &Result::verdict);
  };
  std::string text;
  for (const std::string& line : gap_lines(report.unjudged, report.decisive_gap())) {
    text += printable(line) + "\n";
  }
  text += fmt::format("{} passed, {} failed", count(Verdict::Pass), count(Verdict::Fail));
  if (count(Verdict::Untested) > 0) text += fmt::format(", {} untested", count(Verdict::Untested));
  if (count(Verdict::Error) > 0) text += fmt::format(", {} could not be judged", count(Verdict::Error));
  std::int64_t warnings = 0;
  for (const Result& result : report.results) {
    warnings += std::ranges::count(result.findings, verify::Severity::Warning, &Finding::severity);
  }
  if (warnings > 0) text += ", " + counted(warnings, "warning");
  if (std::ranges::count(report.results, 1, &Result::cases) > 1) text += ttk_tally(report);
  return text + "\n";
}

std::string to_text(const verify::Report& report) {
  const std::vector<verify::Fault> faults = shared_faults(report);
  const bool are_few = report.results.size() <= kFewResults;
  std::string out;
  if (are_few) {
    for (const Result& result : report.results) out += text_of(result, Detail::Full);
  } else {
    out = list_of_many(report, !faults.empty());
  }
  for (std::size_t i = 0; i < faults.size(); ++i) {
    for (std::size_t indent = 0; const std::string& line : fault_lines(report, faults, i)) {
      add_lines(out, std::exchange(indent, kIndent), printable(line));
    }
    if (!are_few && i < kFewResults) out += text_of(report.results[faults[i].cases.front()], Detail::Full);
  }
  return out + tally(report);
}

}  // namespace npuref::report
