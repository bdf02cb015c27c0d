#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "npuref/report/render.h"
#include "npuref/report/words.h"

namespace npuref::report {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// JSON has no NaN or infinity, so those are strings.
Json number(double value) { return std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value)); }

Json json_of(const verify::Finding& finding) {
  Json json = {{"property", finding.property},
               {"severity", to_string(finding.severity)},
               {"input", finding.valid_input ? "valid" : "invalid"},
               {"message", finding.message},
               {"details", finding.details},
               {"case", Json(nlohmann::json::parse(finding.case_json))},  // an ordered parse is quadratic
               {"replay", finding.replay}};
  if (!finding.location.empty()) json["location"] = finding.location;
  if (finding.known) json["known"] = true;
  return json;
}

Json json_of(const verify::OutputReport& output) {
  Json json = {{"name", output.name},
               {"shape", output.shape},
               {"dtype", to_string(output.dtype)},
               {"passed", output.passed},
               {"wrong", output.wrong}};
  for (const verify::WrongElement& element : output.worst) {
    json["worst"].push_back({{"coordinates", element.coordinates},
                             {"expected", number(element.expected)},
                             {"actual", number(element.actual)},
                             {"bound", number(element.bound)}});
  }
  if (!output.patterns.empty()) json["patterns"] = output.patterns;
  if (!output.likely_cause.empty()) json["likely_cause"] = output.likely_cause;
  for (const ttk::Verdict& ttk : output.ttk) {
    json["ttk"][std::string(ttk.criterion)] = {{"passed", ttk.passed}, {"figures", ttk.figures}};
  }
  return json;
}

Json json_of(const std::vector<verify::Unjudged>& gaps) {
  Json list = Json::array();
  for (const verify::Unjudged& gap : gaps) {
    Json json = {{"unit", gap.unit}, {"reason", gap.reason}, {"count", gap.count}};
    if (gap.total > 0) json["total"] = gap.total;
    if (!gap.example.empty()) json["example"] = gap.example;
    list.push_back(std::move(json));
  }
  return list;
}

Json json_of(const verify::Result& result) {
  Json json = {{"name", result.name},
               {"verdict", to_string(result.verdict())},
               {"cases", result.cases},
               {"seconds", std::round(result.seconds * 1000) / 1000},
               {"findings", Json::array()}};
  for (const verify::Finding& finding : result.findings) json["findings"].push_back(json_of(finding));
  json["unjudged"] = json_of(result.unjudged);
  if (result.basis != verify::Basis::Unstated) json["basis"] = to_string(result.basis);
  if (const auto& [covered, missed] = result.pairs; covered > 0 || !missed.empty()) {
    json["pairs"] = {{"covered", covered}, {"total", covered + std::ssize(missed)}, {"missed", missed}};
  }
  if (!result.error.empty()) json["error"] = result.error;
  if (!result.notes.empty()) json["notes"] = result.notes;
  for (const verify::EdgeCount& edge : result.edges) json["edges"][edge.name] = edge.hits;
  for (const verify::OutputReport& output : result.outputs) json["outputs"].push_back(json_of(output));
  return json;
}

}  // namespace

std::string to_json(const verify::Report& report) {
  Json json = {{"seed", report.seed}, {"results", Json::array()}, {"unjudged", json_of(report.unjudged)}};
  for (const verify::Result& result : report.results) json["results"].push_back(json_of(result));
  for (const verify::Fault& fault : shared_faults(report)) {
    Json entry = {{"kind", fault.kind}, {"outputs", fault.outputs}};
    for (const std::size_t i : fault.cases) entry["cases"].push_back(report.results[i].name);
    if (!fault.contrast.clauses.empty()) entry["condition"] = fault.contrast.text();
    if (!fault.causes.empty()) entry["likely_cause"] = verify::cause_text(fault.causes, fault.in_places);
    json["faults"].push_back(std::move(entry));
  }
  return dump(json, 2) + "\n";
}

std::string valid_utf8(std::string_view text) { return Json::parse(dump(text, -1)); }

}  // namespace npuref::report
