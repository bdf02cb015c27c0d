#include "npuref/report/words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace npuref::report {
namespace {

// The length in bytes of the control or non-character that `text` starts with, or 0.
std::size_t control_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  if ((byte(0) < 0x20 && text[0] != '\n' && text[0] != '\t') || byte(0) == 0x7F) return 1;
  if (byte(0) == 0xC2 && byte(1) < 0xA0) return 2;
  return text.starts_with("\uFFFE") || text.starts_with("\uFFFF") ? 3 : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string out;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::size_t length = control_length(rest);
    if (length == 0) out += rest.front();
    for (const unsigned char byte : rest.substr(0, length)) out += fmt::format("\\x{:02x}", byte);
    rest.remove_prefix(length == 0 ? 1 : length);
  }
  return out;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe(const verify::Unjudged& gap) {
  std::string text = gap.total > 0 ? fmt::format("{} of {}", gap.count, counted(gap.total, gap.unit))
                                   : counted(gap.count, gap.unit);
  text += " " + gap.reason;
  if (!gap.example.empty()) text += fmt::format(" ({}{})", gap.count > 1 ? "first: " : "", gap.example);
  return text;
}

std::vector<std::string> gap_lines(const std::vector<verify::Unjudged>& gaps,
                                   const verify::Unjudged* decisive) {
  std::vector<std::string> lines;
  lines.reserve(gaps.size() + 1);
  for (const verify::Unjudged& gap : gaps) lines.push_back("not judged: " + describe(gap));
  if (decisive == nullptr) return lines;
  lines.push_back(decisive->weight == verify::Unjudged::Weight::Essential
                      ? fmt::format("a pass allows no {} {}", decisive->unit, decisive->reason)
                      : fmt::format("a pass needs a verdict on at least half of the {}s", decisive->unit));
  return lines;
}

std::vector<verify::Fault> shared_faults(const verify::Report& report) {
  if (std::ranges::count(report.results, verify::Verdict::Fail, &verify::Result::verdict) < 2) return {};
  return verify::group_by_fault(report.results);
}

std::vector<std::string> fault_lines(const verify::Report& report, std::span<const verify::Fault> faults,
                                     std::size_t index) {
  const verify::Fault& fault = faults[index];
  const verify::Result& example = report.results[fault.cases.front()];
  const std::string what = fault.outputs.empty()
                               ? std::ranges::find(example.findings, fault.kind, verify::kind_of)->message
                               : fmt::format("wrong values in {}", fmt::join(fault.outputs, ", "));
  std::vector<std::string> lines = {fmt::format("fault {} of {}, in {} such as {}: {}", index + 1,
                                                faults.size(), counted(std::ssize(fault.cases), "case"),
                                                example.name, what)};
  if (!fault.contrast.clauses.empty()) lines.push_back(fault.contrast.text());
  if (!fault.causes.empty())
    lines.push_back("likely cause: " + verify::cause_text(fault.causes, fault.in_places));
  return lines;
}

pugi::xml_node add_element(pugi::xml_node parent, const char* tag, std::string_view text) {
  pugi::xml_node node = parent.append_child(tag);
  if (!text.empty()) node.text().set(printable(text).c_str());
  return node;
}

void set_attribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name).set_value(printable(value).c_str());
}

}  // namespace npuref::report
