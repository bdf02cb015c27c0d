#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "npuref/report/render.h"
#include "npuref/report/words.h"

namespace npuref::report {
namespace {

using pugi::xml_node;
using verify::ErrorMap;
using verify::Result;
using verify::Verdict;

constexpr std::size_t kOpenResults = 10;

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --line: #8884; --soft: #8881; --bad: #d1242f; --good: #1a7f37; --warn: #b07800 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem; margin: 0 } h2 { font-size: 1rem; margin: 1.2rem 0 .3rem }
details { border-top: 1px solid var(--line); padding: .4rem 0 } summary { cursor: pointer; overflow-wrap: anywhere }
summary b { display: inline-block; width: 5.5rem; text-transform: uppercase; font-size: .8rem }
summary span, figcaption, .aside { opacity: .7 } summary span { margin-left: .8rem }
section { margin: .4rem 0 .8rem 1.1rem } p { margin: .5rem 0; overflow-wrap: anywhere }
pre { background: var(--soft); padding: .5rem .7rem; margin: .3rem 0; white-space: pre-wrap; overflow-wrap: anywhere }
table { border-collapse: collapse; margin: .4rem 0 } td, th { text-align: left; padding: .1rem 1.2rem .1rem 0 }
.maps { display: flex; flex-wrap: wrap; gap: 0 2rem } figure { margin: 0; max-width: 514px } figure h2 { margin-top: .4rem }
figcaption, table { font-size: .85rem } td, th { vertical-align: top } th, td b { white-space: nowrap }
svg { max-width: 100%; background: var(--soft); border: 1px solid var(--line); fill: var(--bad) }
.tally { white-space: pre-line } ul { columns: 18rem; margin: .3rem 0 }
.pass { color: var(--good) } .fail, .error { color: var(--bad) } .untested, .warning { color: var(--warn) }
)";

xml_node add_classed(xml_node parent, const char* tag, std::string_view css_class, std::string_view text) {
  const xml_node node = add_element(parent, tag, text);
  set_attribute(node, "class", css_class);
  return node;
}

// One path a shade, of runs along the rows. Even one wrong element in a cell is dark enough to see.
void draw_cells(xml_node svg, const ErrorMap& map) {
  constexpr std::array kOpacities = {"0", "0.3", "0.6", "1"};
  const auto shade = [&](int y, int x) {
    const float share = map.cells[y * map.width + x];
    return (share > 0 ? 1 : 0) + (share > 0.1F ? 1 : 0) + (share > 0.5F ? 1 : 0);
  };
  std::array<std::string, kOpacities.size()> paths;
  for (int y = 0; y < map.height; ++y) {
    for (int x = 0, end = 0; x < map.width; x = end) {
      while (end < map.width && shade(y, end) == shade(y, x)) ++end;
      paths[shade(y, x)] += fmt::format("M{} {}h{}v1H{}z", x, y, end - x, x);
    }
  }
  for (std::size_t level = 1; level < paths.size(); ++level) {
    if (paths[level].empty()) continue;
    const xml_node path = add_element(svg, "path");
    set_attribute(path, "fill-opacity", kOpacities[level]);
    set_attribute(path, "d", paths[level]);
  }
}

void add_map(xml_node parent, const verify::OutputReport& output) {
  const ErrorMap& map = output.map;
  const xml_node figure = add_element(parent, "figure");
  add_element(figure, "h2", output.name + " " + type_string(output.dtype, output.shape));
  const xml_node svg = add_element(figure, "svg");
  set_attribute(svg, "role", "img");
  set_attribute(svg, "aria-label", "Error map of " + output.name);
  set_attribute(svg, "viewBox", fmt::format("0 0 {} {}", map.width, map.height));
  set_attribute(svg, "width", std::to_string(map.width * std::clamp(512 / map.width, 1, 24)));
  set_attribute(svg, "height", std::to_string(map.height * std::clamp(192 / map.height, 1, 24)));
  set_attribute(svg, "preserveAspectRatio", "none");
  set_attribute(svg, "shape-rendering", "crispEdges");
  draw_cells(svg, map);
  const bool binned = map.height < map.rows || map.width < map.columns;
  add_element(
      figure, "figcaption",
      fmt::format("Wrong elements in red: {} down, {} across (the last dim).{}", counted(map.rows, "row"),
                  counted(map.columns, "column"),
                  binned ? " A cell holds several elements; darker means over 10% or 50% wrong." : ""));
}

void add_verdicts(xml_node parent, const std::vector<verify::OutputReport>& outputs) {
  const xml_node table = add_element(parent, "table");
  for (const verify::OutputReport& output : outputs) {
    const xml_node row = add_element(table, "tr");
    add_element(row, "th", output.name + " " + type_string(output.dtype, output.shape));
    const auto add_cell = [&](std::string_view criterion, bool passed, std::string_view figures) {
      const xml_node cell = add_element(row, "td");
      add_classed(cell, "b", passed ? "pass" : "fail",
                  fmt::format("{} {}", criterion, passed ? "passes" : "fails"));
      add_classed(cell, "div", "aside", figures);
    };
    add_cell("npuref", output.passed, output.wrong > 0 ? fmt::format("{} wrong", output.wrong) : "");
    for (const ttk::Verdict& ttk : output.ttk)
      add_cell(fmt::format("TTK {}", ttk.criterion), ttk.passed, ttk.figures);
  }
}

void add_finding(xml_node parent, const Result& result, std::size_t index) {
  const verify::Finding& finding = result.findings[index];
  const xml_node line = add_element(parent, "p");
  add_classed(line, "b", to_string(finding.severity),
              finding.property + (finding.valid_input ? ": " : ", invalid input: "));
  add_element(line, "span", finding.message);
  const std::string details = finding_details(result, index);
  if (!details.empty()) add_element(parent, "pre", details);
}

void add_result(xml_node body, const Result& result, bool open) {
  const xml_node details = add_element(body, "details");
  if (open) set_attribute(details, "open", "open");
  const xml_node summary = add_element(details, "summary");
  add_classed(summary, "b", to_string(result.verdict()), to_string(result.verdict()));
  add_element(summary, "strong", result.name);
  add_element(summary, "span", headline(result));

  const xml_node section = add_element(details, "section");
  if (!result.error.empty()) add_element(section, "pre", result.error);
  const bool untested = result.verdict() == Verdict::Untested;
  for (const std::string& line : gap_lines(result.unjudged, untested ? result.decisive_gap() : nullptr)) {
    add_classed(section, "p", "warning", line);
  }
  const xml_node maps = add_classed(section, "div", "maps", "");
  for (const verify::OutputReport& output : result.outputs) {
    if (!output.map.cells.empty()) add_map(maps, output);
  }
  for (std::size_t i = 0; i < result.findings.size(); ++i) add_finding(section, result, i);
  for (const std::string& note : result.notes) add_classed(section, "p", "aside", note);
  add_verdicts(section, result.outputs);
  if (!result.pairs.missed.empty()) {
    add_element(section, "h2", "Pairs of choices not reached");
    const xml_node missed = add_element(section, "ul");
    for (const std::string& pair : result.pairs.missed) add_classed(missed, "li", "warning", pair);
  }
  if (result.edges.empty()) return;
  add_element(section, "h2", "Cases in each edge class");
  const xml_node list = add_element(section, "ul");
  for (const verify::EdgeCount& edge : result.edges) {
    add_classed(list, "li", edge.hits > 0 ? "aside" : "warning",
                fmt::format("{} ({})", edge.name, edge.hits));
  }
}

// Each fault with one of its cases in full, and the names of all.
void add_faults(xml_node body, const verify::Report& report, std::span<const verify::Fault> faults) {
  for (std::size_t i = 0; i < faults.size(); ++i) {
    const std::vector<std::string> lines = fault_lines(report, faults, i);
    add_element(body, "h2", lines.front());
    for (const std::string& line : std::span(lines).subspan(1)) add_element(body, "p", line);
    add_result(body, report.results[faults[i].cases.front()], true);
    const xml_node details = add_element(body, "details");
    add_element(details, "summary", "Its cases");
    const xml_node list = add_element(details, "ul");
    for (const std::size_t member : faults[i].cases) add_element(list, "li", report.results[member].name);
  }
  if (!faults.empty()) add_element(body, "h2", "Every case");
}

}  // namespace

std::string to_html(const verify::Report& report) {
  pugi::xml_document document;
  const xml_node body = add_element(document, "body");
  add_element(body, "h1", "npuref report");
  add_classed(body, "p", "tally", tally(report));
  if (report.seed != 0) add_classed(body, "p", "aside", fmt::format("Seed {}", report.seed));
  const std::vector<verify::Fault> faults = shared_faults(report);
  add_faults(body, report, faults);
  std::size_t shown = faults.empty() ? 0 : kOpenResults;
  for (const Verdict verdict : {Verdict::Fail, Verdict::Error, Verdict::Untested, Verdict::Pass}) {
    for (const Result& result : report.results) {
      if (result.verdict() != verdict) continue;
      const bool of_note = verdict != Verdict::Pass || !result.findings.empty() || !result.unjudged.empty();
      add_result(body, result, of_note && shown++ < kOpenResults);
    }
  }
  std::ostringstream out;
  out << R"(<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"/><title>npuref report</title>)"
      << R"(<meta name="viewport" content="width=device-width"/><style>)" << kStyle << "</style></head>\n";
  body.print(out, "", pugi::format_raw | pugi::format_no_empty_element_tags);
  out << "</html>\n";
  return out.str();
}

}  // namespace npuref::report
