#include "npuref/report/sarif.h"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "npuref/io/text.h"
#include "npuref/report/words.h"

namespace npuref::report {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

std::string uri_of(const fs::path& file) {
  fs::path root = file.parent_path();
  std::error_code ignored;
  while (root.has_relative_path() && !fs::exists(root / ".git", ignored)) root = root.parent_path();
  if (!root.has_relative_path()) root = fs::current_path();
  std::string uri;
  for (const unsigned char c : fs::absolute(file).lexically_relative(root).string()) {
    const bool plain = std::isalnum(c) != 0 ||
                       std::string_view("/-._~").find(static_cast<char>(c)) != std::string_view::npos;
    uri += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

// Of "file:line".
Json location_of(const std::string& place) {
  const std::size_t colon = place.rfind(':');
  Json physical = {
      {"artifactLocation", {{"uri", uri_of(place.substr(0, colon))}, {"uriBaseId", "%SRCROOT%"}}}};
  const int line = io::parse_number<int>(place.substr(colon + 1)).value_or(1);
  physical["region"] = {{"startLine", std::max(line, 1)}};
  return {{"physicalLocation", physical}};
}

// In a message, square brackets would make a link and braces a placeholder.
Json message_of(const std::string& text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '[' || c == ']') escaped += '\\';
    escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return {{"text", escaped}};
}

Json result_of(const verify::Result& result, const verify::Finding& finding) {
  std::string text = result.name + ": " + finding.message;
  for (const std::string& detail : finding.details) text += "\n" + detail;
  text += fmt::format("\ncase: {}\nreplay: {}", finding.case_text, finding.replay);
  Json json = {
      {"ruleId", finding.property},
      {"level", finding.known ? "note" : to_string(finding.severity)},
      {"message", message_of(text)},
      {"partialFingerprints",
       {{"npurefFault/v1", result.name + ": " + (finding.key.empty() ? finding.property : finding.key)}}}};
  if (!finding.location.empty()) json["locations"] = Json::array({location_of(finding.location)});
  if (finding.known) json["baselineState"] = "unchanged";
  return json;
}

}  // namespace

std::string to_sarif(const verify::Report& report) {
  Json results = Json::array();
  Json rules = Json::array();
  Json gaps = Json::array();
  std::set<std::string> properties;
  const auto add_gap = [&](const std::string& text) {
    gaps.push_back({{"level", "warning"}, {"message", message_of(text)}});
  };
  for (const verify::Result& result : report.results) {
    for (const verify::Finding& finding : result.findings) {
      if (properties.insert(finding.property).second) rules.push_back({{"id", finding.property}});
      results.push_back(result_of(result, finding));
    }
    if (!result.error.empty()) add_gap(result.name + " could not be judged: " + result.error);
    if (result.verdict() == verify::Verdict::Untested) add_gap(result.name + " is untested");
    for (const verify::Unjudged& gap : result.unjudged) add_gap(result.name + ": " + describe(gap));
  }
  for (const verify::Unjudged& gap : report.unjudged) add_gap(describe(gap));
  const Json invocation = {{"executionSuccessful", report.exit_status() != 2},
                           {"toolExecutionNotifications", gaps}};
  const Json run = {{"tool", {{"driver", {{"name", "npuref"}, {"rules", rules}}}}},
                    {"invocations", Json::array({invocation})},
                    {"results", results}};
  const Json log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", Json::array({run})}};
  return log.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace npuref::report
