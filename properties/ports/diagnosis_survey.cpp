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
    "usage: diagnosis_survey SEED [PATTERN [full]]\n"
    "  PATTERN picks ports by 'Operator, name'. With full, each gets every case, shrinking and its whole "
    "report.";
constexpr std::string_view kCause = "likely cause: ";

constexpr std::int64_t kSmallCase = 40000;  // input elements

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
      return finding.property != "ties" && finding.property != "unspecified" &&
             finding.property != "missing_output";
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

// Unless in full, two savings: causes are settled before shrinking, which is left out; and a faulty port
// gets the large cases only if it passes the others.
verify::Result examine(const Operator& op, const Specimen& port, std::uint64_t seed, bool in_full) {
  const properties::PortOptions options{
      .seed = seed,
      .soc = port.only_on == Soc::Any ? op.signature.default_chip() : port.only_on,
      .shrink_seconds = in_full ? 60.0 : 0.0};
  if (!in_full && port.kind != Kind::Correct) {
    const auto on_small_cases = [&](const Call& call) {
      return input_elements(call) <= kSmallCase ? port.run(call) : throw properties::Unsupported("large");
    };
    verify::Result result = properties::check_port(op, on_small_cases, options);
    if (result.verdict() == verify::Verdict::Fail) return result;
  }
  return properties::check_port(op, port.run, options);
}

int run(const std::vector<std::string>& arguments) {
  const auto seed = arguments.empty() ? std::nullopt : io::parse_number<std::uint64_t>(arguments[0]);
  if (!seed || arguments.size() > 3) throw Error(std::string(kUsage));
  const std::regex wanted(arguments.size() > 1 ? arguments[1] : "");
  const bool in_full = arguments.size() == 3;
  Score score;
  for (const Operator& op : operators()) {
    for (const Specimen& port : specimens_of(op.name())) {
      const std::string name = op.name() + ", " + port.name;
      if (!std::regex_search(name, wanted)) continue;
      const verify::Result result = examine(op, port, *seed, in_full);
      const std::string remarks = mark(port, result, score);
      if (in_full) fmt::print("{}", report::to_text(result));
      if (in_full || !remarks.empty()) fmt::print("{}{}\n", name, remarks);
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
