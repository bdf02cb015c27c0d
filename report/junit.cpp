#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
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
  if (!result.error.empty()) return result.error.substr(0, result.error.find('\n'));
  return result.decisive_gap() == nullptr ? "no case was tested" : describe(*result.decisive_gap());
}

struct TestCase {
  std::string name;
  Verdict verdict;
  std::string message;
  std::string text;
  double seconds = 0;
};

// Each result, and as a skipped test each thing that a result's own verdict would hide.
std::vector<TestCase> test_cases(const verify::Report& report) {
  std::vector<TestCase> tests;
  const auto add_gaps = [&](const std::string& prefix, const std::vector<verify::Unjudged>& gaps) {
    for (const verify::Unjudged& gap : gaps) {
      if (gap.unit == "element") continue;
      tests.push_back(
          {fmt::format("{}{}s {}", prefix, gap.unit, gap.reason), Verdict::Untested, describe(gap)});
    }
  };
  for (const Result& result : report.results) {
    tests.push_back({result.name, result.verdict(), reason(result), to_text(result), result.seconds});
    if (result.verdict() != Verdict::Untested) add_gaps(result.name + ": ", result.unjudged);
  }
  add_gaps("", report.unjudged);

  // CI systems keep one test of each name.
  std::set<std::string> taken;
  std::map<std::string, int> copies;
  for (TestCase& test : tests) {
    const std::string name = printable(test.name);
    test.name = name;
    while (!taken.insert(test.name).second) test.name = fmt::format("{} ({})", name, ++copies[name] + 1);
  }
  return tests;
}

void add_case(pugi::xml_node suite, const TestCase& test) {
  const pugi::xml_node node = add_element(suite, "testcase");
  set_attribute(node, "classname", "npuref");
  set_attribute(node, "name", test.name);
  set_attribute(node, "time", fmt::format("{:.3f}", test.seconds));
  constexpr const char* kTags[] = {"system-out", "failure", "skipped", "error"};
  const pugi::xml_node body = add_element(node, kTags[static_cast<int>(test.verdict)], test.text);
  if (test.verdict != Verdict::Pass) set_attribute(body, "message", test.message);
}

void set_counts(pugi::xml_node node, const std::vector<TestCase>& tests) {
  const auto count = [&](Verdict verdict) {
    return std::to_string(std::ranges::count(tests, verdict, &TestCase::verdict));
  };
  double seconds = 0;
  for (const TestCase& test : tests) seconds += test.seconds;
  set_attribute(node, "name", "npuref");
  set_attribute(node, "tests", std::to_string(tests.size()));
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
  const std::vector<TestCase> tests = test_cases(report);
  set_counts(root, tests);
  set_counts(suite, tests);
  const pugi::xml_node seed = add_element(add_element(suite, "properties"), "property");
  set_attribute(seed, "name", "seed");
  set_attribute(seed, "value", std::to_string(report.seed));
  for (const TestCase& test : tests) add_case(suite, test);
  std::ostringstream out;
  document.save(out, "  ");
  return out.str();
}

}  // namespace npuref::report
