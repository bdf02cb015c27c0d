// The long runs behind the figures in docs/ports.md.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "npuref/cases/suite.h"
#include "npuref/core/convert.h"
#include "npuref/io/text.h"
#include "npuref/judge/compare.h"
#include "npuref/judge/judge.h"
#include "npuref/judge/zoo/survey.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"
#include "npuref/ttk/criteria.h"

namespace npuref::zoo {
namespace {

constexpr std::string_view kUsage = R"(usage: zoo_survey MODE N [OP...]
  faults N    for seeds 1 to N and each chip, how many of the 200 cases each faulty port fails
  correct N   N generated cases, shared among the chips, each through correct ports: all if it is tiny
  plain N     every correct port on hand-written kinds of data at production sizes, for seeds 1 to N
  table N     what npuref and TTK's criteria make of the ports, with seed N
)";

constexpr std::size_t kComfortable = 4;              // failed cases, past which a port is not run further
constexpr std::int64_t kElementsForEachCase = 8192;  // a case goes to as many ports as it fits in this

bool survey_faults(const Operator& op, std::int64_t seeds) {
  bool all_caught = true;
  for (const Soc soc : op.signature.chips) {
    const Specimens ports = faulty_ports(op, soc);
    std::map<std::string, std::string> narrow;  // a digit for each seed that had few failures

    for (std::int64_t seed = 1; seed <= seeds; ++seed) {
      const std::vector<Call> calls = suite_calls(op, soc, seed);
      for (const Specimen& port : ports) {
        const std::vector<std::size_t> failed = failed_calls(port, calls, kComfortable);
        if (failed.size() < kComfortable) narrow[port.name] += std::to_string(failed.size());
        all_caught &= !failed.empty();
      }
    }
    fmt::print("{} on {}: {} faulty ports\n", op.name(), to_string(soc), ports.size());
    for (const auto& [name, counts] : narrow)
      fmt::print("  under {} failures: {} ({})\n", kComfortable, name, counts);
  }
  return all_caught;
}

std::int64_t print_alarms(std::span<const Specimen> ports, const Call& call, std::string_view place) {
  const std::vector<std::string> alarms = false_alarms(ports, call);
  for (const std::string& alarm : alarms) fmt::print("  {}: {}\n", place, alarm);
  return std::ssize(alarms);
}

bool survey_correct(const Operator& op, std::int64_t cases) {
  Specimens ports = correct_ports(op);
  std::vector<Soc> chips = op.signature.chips;
  chips.push_back(Soc::Any);
  cases::Random turns(cases);
  std::int64_t runs = 0;
  std::int64_t alarms = 0;
  for (const Soc soc : chips) {
    cases::Suite suite(op, soc, cases);
    for (std::int64_t i = 0; i < ceil_div(cases, std::ssize(chips)); ++i) {
      const cases::SuiteCase next = suite.next();
      const Call call = cases::expand(next.recipe);
      const std::int64_t count =
          std::clamp<std::int64_t>(kElementsForEachCase / (input_elements(call) + 1), 1, std::ssize(ports));
      std::ranges::rotate(ports, ports.begin() + turns.below(ports.size()));
      alarms += print_alarms(std::span(ports).first(count), call,
                             fmt::format("{} on {}, seed {}", next.name, to_string(soc), cases));
      runs += count;
    }
  }
  fmt::print("{}: {} correct ports, {} cases, {} runs, {} false alarms\n", op.name(), ports.size(), cases,
             runs, alarms);
  return alarms == 0;
}

bool survey_plain(const Operator& op, std::int64_t seeds) {
  const Specimens ports = correct_ports(op);
  std::int64_t alarms = 0;
  std::int64_t cases = 0;
  for (std::int64_t seed = 1; seed <= seeds; ++seed) {
    for (const auto& [name, call] : plain_calls(op, seed)) {
      alarms += print_alarms(ports, call, name);
      ++cases;
    }
  }
  fmt::print("{}: {} correct ports, {} plain cases, {} false alarms\n", op.name(), ports.size(), cases,
             alarms);
  return alarms == 0;
}

using Rejections = std::array<bool, 3>;  // by the derived bounds, by `mixed` and by `stat_rel_err`

// Against the stored reference, which is far cheaper than compare()'s bounds and causes.
void apply_ttk_criteria(Rejections& rejected, const Signature& signature, const NamedTensors& golden,
                        const NamedTensors& got) {
  for (const auto& [name, expected] : golden) {
    if (signature.outputs[*signature.find_output(name)].cpu_only) continue;
    Tensor actual = *find_tensor(got, name);
    if (actual.shape() != expected.shape()) {
      rejected[1] = rejected[2] = true;
      continue;
    }
    if (actual.dtype() == DType::UInt8) {
      actual = bit_width(expected.dtype()) == 4 ? pack_nibbles(actual, expected.dtype())
                                                : actual.reinterpreted(expected.dtype(), actual.shape());
    }
    ttk::Tally tally(expected.dtype());
    tally.add(to_doubles(expected), to_doubles(actual));
    rejected[1] |= !tally.mixed().passed;
    rejected[2] |= !tally.stat_rel_err().passed;
  }
}

// How many of the ports each criterion rejects on some call.
std::array<int, 3> count_rejected(const Specimens& ports, const std::vector<Call>& calls) {
  std::vector<Rejections> rejections(ports.size());
  for (const Call& call : calls) {
    const NamedTensors golden = npuref::run(call, Backend::Reference);
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (std::ranges::count(rejections[i], false) == 0) continue;
      const NamedTensors got = ports[i].run(call);
      rejections[i][0] = rejections[i][0] || !verify::judge(call, got).passed();
      apply_ttk_criteria(rejections[i], call.signature(), golden, got);
    }
  }
  std::array<int, 3> counts{};
  for (const Rejections& rejected : rejections)
    std::ranges::transform(counts, rejected, counts.begin(), std::plus());
  return counts;
}

bool print_rows(const Operator& op, std::int64_t seed) {
  const Soc soc = op.signature.default_chip();
  const Specimens faulty = faulty_ports(op, soc);
  const Specimens correct = correct_ports(op);
  std::vector<Call> calls = suite_calls(op, soc, seed);
  for (const std::string_view data : {"generated", "uniform"}) {
    for (std::size_t i = 0; i < calls.size() && data == "uniform"; ++i)
      calls[i] = with_uniform_data(calls[i], seed + i);
    const auto caught = count_rejected(faulty, calls);
    const auto alarms = count_rejected(correct, calls);
    fmt::print("| {} | {} | {} ", op.name(), data, faulty.size());
    for (const int count : caught) fmt::print("| {} ", faulty.size() - count);
    fmt::print("| {} | {} | {} | {} |\n", correct.size(), alarms[0], alarms[1], alarms[2]);
  }
  return true;
}

int run(const std::vector<std::string_view>& arguments) {
  const std::map<std::string_view, bool (*)(const Operator&, std::int64_t)> modes = {
      {"faults", survey_faults}, {"correct", survey_correct}, {"plain", survey_plain}, {"table", print_rows}};
  const auto number = arguments.size() < 2 ? std::nullopt : io::parse_number<std::int64_t>(arguments[1]);
  if (!number || *number < 0 || !modes.contains(arguments[0])) throw Error(std::string(kUsage));
  std::vector<const Operator*> chosen;
  for (const std::string_view name : std::span(arguments).subspan(2)) chosen.push_back(&get_operator(name));
  bool all_hold = true;
  for (const Operator& op : operators()) {
    if (specimens_of(op.name()).empty()) continue;
    if (chosen.empty() || std::ranges::count(chosen, &op) > 0)
      all_hold &= modes.at(arguments[0])(op, *number);
  }
  return all_hold ? 0 : 1;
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
