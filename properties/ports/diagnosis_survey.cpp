// What check_port() says of each port in the zoo: the run behind the figures on causes in docs/ports.md.

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "npuref/io/text.h"
#include "npuref/judge/zoo/survey.h"
#include "npuref/properties/port.h"
#include "npuref/report/render.h"

namespace npuref::zoo {
namespace {

constexpr std::string_view kUsage =
    "usage: diagnosis_survey SEED [PATTERN]\n"
    "  With a pattern, only the ports whose 'Operator, name' it matches, and each with its whole report.";
constexpr std::string_view kCause = "likely cause: ";

struct Score {
  int correct = 0;
  int false_alarms = 0;  // warnings about the calling contract included
  int faulty = 0;
  int missed = 0;
  int split = 0;  // reported as more than one fault
  int known = 0;
  int named = 0;
  int misnamed = 0;
};

// Each alternative of each cause that the result names.
std::vector<std::string> causes_in(const verify::Result& result) {
  std::vector<std::string> causes;
  for (const verify::Finding& finding : result.findings) {
    for (const std::string& line : finding.details) {
      if (!line.starts_with(kCause)) continue;
      for (const std::string_view cause : io::split(std::string_view(line).substr(kCause.size()), ';'))
        causes.emplace_back(cause);
    }
    if (finding.property == "state") causes.push_back(finding.message);
  }
  return causes;
}

// Says what was amiss, if anything.
std::string mark(const Specimen& port, const verify::Result& result, Score& score) {
  std::string remarks;
  const auto count = [&](int& tally, bool happened, const std::string& remark) {
    tally += happened ? 1 : 0;
    if (happened) remarks += "; " + remark;
  };
  const auto errors =
      std::ranges::count(result.findings, verify::Severity::Error, &verify::Finding::severity);
  if (port.kind == Kind::Correct) {
    ++score.correct;
    const bool is_warned = std::ranges::any_of(result.findings, [](const verify::Finding& finding) {
      return finding.property != "ties" && finding.property != "missing_output";
    });
    count(score.false_alarms, result.verdict() != verify::Verdict::Pass || is_warned, "FALSE ALARM");
    return remarks;
  }
  ++score.faulty;
  count(score.missed, errors == 0, "MISSED");
  count(score.split, errors > 1, fmt::format("{} faults", errors));
  const std::vector<std::string> causes = causes_in(result);
  const auto wrong = std::ranges::find_if(causes, [&](const std::string& cause) {
    return port.cause.empty() || !std::regex_search(cause, std::regex(std::string(port.cause)));
  });
  count(score.misnamed, wrong != causes.end(), wrong != causes.end() ? "WRONG CAUSE: " + *wrong : "");
  if (port.cause.empty()) return remarks;
  ++score.known;
  score.named += !causes.empty() && wrong == causes.end() ? 1 : 0;
  return causes.empty() ? remarks + "; no cause" : remarks;
}

int run(const std::vector<std::string>& arguments) {
  const auto seed = arguments.empty() ? std::nullopt : io::parse_number<std::uint64_t>(arguments[0]);
  if (!seed || arguments.size() > 2) throw Error(std::string(kUsage));
  const std::regex wanted(arguments.size() == 2 ? arguments[1] : "");
  Score score;
  for (const Operator& op : operators()) {
    for (const Specimen& port : specimens_of(op.name())) {
      const std::string name = op.name() + ", " + port.name;
      if (!std::regex_search(name, wanted)) continue;
      // Causes are settled before shrinking, so the whole zoo goes without.
      const verify::Result result = properties::check_port(
          op, port.run,
          {.seed = *seed,
           .soc = port.only_on == Soc::Any ? op.signature.default_chip() : port.only_on,
           .shrink_seconds = arguments.size() == 2 ? 60.0 : 0.0});
      const std::string remarks = mark(port, result, score);
      if (arguments.size() == 2) fmt::print("{}", report::to_text(result));
      if (arguments.size() == 2 || !remarks.empty()) fmt::print("{}{}\n", name, remarks);
    }
  }
  fmt::print("{} correct ports: {} false alarms\n", score.correct, score.false_alarms);
  fmt::print("{} faulty ports: {} missed, {} reported as several faults, {} given a wrong cause\n",
             score.faulty, score.missed, score.split, score.misnamed);
  fmt::print("{} of them have a known variant: {} named\n", score.known, score.named);
  return score.false_alarms + score.missed + score.misnamed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace npuref::zoo

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return npuref::zoo::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
