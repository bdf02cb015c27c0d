#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "npuref/report/render.h"
#include "npuref/report/words.h"

namespace npuref::report {
namespace {

using verify::Result;
using verify::Verdict;

// The first line of why a result did not pass.
std::string reason(const Result& result) {
  const auto fault = std::ranges::find(result.findings, verify::Severity::Error, &verify::Finding::severity);
  if (fault != result.findings.end()) return fault->message;
  return result.error.empty() ? "no case was tested" : result.error.substr(0, result.error.find('\n'));
}

void add_case(pugi::xml_node suite, const Result& result) {
  const pugi::xml_node test = add_element(suite, "testcase");
  set_attribute(test, "classname", "npuref");
  set_attribute(test, "name", result.name);
  set_attribute(test, "time", fmt::format("{:.3f}", result.seconds));
  constexpr const char* kTags[] = {"system-out", "failure", "skipped", "error"};
  const pugi::xml_node body = add_element(test, kTags[static_cast<int>(result.verdict())], to_text(result));
  if (result.verdict() != Verdict::Pass) set_attribute(body, "message", reason(result));
}

void set_counts(pugi::xml_node node, const verify::Report& report) {
  const auto count = [&](Verdict verdict) {
    return std::to_string(std::ranges::count(report.results, verdict, &Result::verdict));
  };
  double seconds = 0;
  for (const Result& result : report.results) seconds += result.seconds;
  set_attribute(node, "name", "npuref");
  set_attribute(node, "tests", std::to_string(report.results.size()));
  set_attribute(node, "failures", count(Verdict::Fail));
  set_attribute(node, "errors", count(Verdict::Error));
  set_attribute(node, "skipped", count(Verdict::Untested));
  set_attribute(node, "time", fmt::format("{:.3f}", seconds));
}

}  // namespace

std::string to_junit(const verify::Report& report) {
  pugi::xml_document document;
  const pugi::xml_node root = add_element(document, "testsuites");
  const pugi::xml_node suite = add_element(root, "testsuite");
  set_counts(root, report);
  set_counts(suite, report);
  const pugi::xml_node seed = add_element(add_element(suite, "properties"), "property");
  set_attribute(seed, "name", "seed");
  set_attribute(seed, "value", std::to_string(report.seed));
  for (const Result& result : report.results) add_case(suite, result);
  std::ostringstream out;
  document.save(out, "  ");
  return out.str();
}

}  // namespace npuref::report
