#include "npuref/cli/check_infer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "npuref/cli/selection.h"
#include "npuref/cli/terminal.h"
#include "npuref/properties/shapes/check.h"
#include "npuref/report/render.h"

namespace npuref::cli {
namespace {

// What the reader of a repository's report wants first: how many failed, and of what.
std::string summary(const verify::Report& report, const std::string& since) {
  if (report.results.empty() && !since.empty())
    return fmt::format("No operator has changed since {}.\n", since);
  if (report.results.size() < 2) return "";
  constexpr std::size_t kMostNames = 6;
  std::map<std::string, std::vector<std::string>> failing;
  std::int64_t known = 0;
  for (const verify::Result& result : report.results) {
    for (const verify::Finding& finding : result.findings) {
      known += finding.known ? 1 : 0;
      if (finding.severity != verify::Severity::Error) continue;
      std::vector<std::string>& names = failing[finding.property];
      if (names.empty() || names.back() != result.name) names.push_back(result.name);
    }
  }
  std::string text = fmt::format("Summary of {} operators: {}", report.results.size(), report::tally(report));
  for (auto& [property, names] : failing) {
    const std::size_t count = names.size();
    names.resize(std::min(count, kMostNames));
    text += fmt::format("  {:4} fail {}: {}{}\n", count, property, fmt::join(names, ", "),
                        count > kMostNames ? ", ..." : "");
  }
  if (known > 0) text += fmt::format("  {:4} of the warnings are known from {}\n", known, since);
  return text + "\n";
}

}  // namespace

Options shape_function_options(ShapeFunctionArguments& infer) {
  return option_group(
      "Testing shape functions",
      {Option(
           "--infer FILE|DIR...", &infer.paths,
           "Test these *_infershape.cpp files, or those below these directories, on 1000 cases unless told")
           .excludes({"--port"}),
       {"-I DIR", &infer.include_dirs, "Also look for headers here"},
       {"--hint CASE", &infer.hints, "A valid case to start from, such as 'x=[8,64] axis=1'"},
       {"--golden FILE", &infer.golden,
        "Compare with this Python golden, not the one in the operator's folder"},
       Option("--no-golden", &infer.no_golden, "Run no golden").excludes({"--golden"}),
       {"--since REF", &infer.since,
        "Judge only what changed since this git revision; its faults are known, and do not fail"},
       Option("--accept-changes", &infer.accept_changes,
              "A result that differs from that revision's is intended")
           .needs({"--since"})});
}

verify::Report check_infer(const Program& program, const CheckArguments& arguments,
                           const ShapeFunctionArguments& infer) {
  const auto& [paths, include_dirs, hints, golden, no_golden, since, accept_changes] = infer;
  const Selection& selection = arguments.selection;
  shape_check::Options options{.paths = {paths.begin(), paths.end()},
                               .include_dirs = {include_dirs.begin(), include_dirs.end()},
                               .seed = selection.seed,
                               .shard = selected_shard(selection),
                               .strict = arguments.strict,
                               .hints = hints,
                               .replay = arguments.replay,
                               .progress = show_progress,
                               .operators = program.operators,
                               .command = program.command("check"),
                               .golden = {golden, no_golden},
                               .since = {since, accept_changes},
                               .only = selection.operators};
  options.cases = selection.cases.value_or(options.cases);
  if (!selection.soc.empty()) options.soc = parse_soc(selection.soc);
  verify::Report report = shape_check::check_shape_functions(options);
  print(fmt::format("seed {}\n{}{}", options.seed, summary(report, since), report::to_text(report)));
  return report;
}

}  // namespace npuref::cli
